"""The `nli` judge with its real models. The labels are model-made."""

import asyncio
import shutil

import pytest

from evals.grading import grade_checklist
from evals.judges import CoverageItem, JudgeConfig, SupportItem, load_judge
from evals.judges.cards import card_status
from evals.reading import read_report
from evals.suites.question import Fact, Question
from research_system.errors import InputError

pytestmark = pytest.mark.usefixtures("nli")

FILLER = (
    "The town has a small harbour and a weekly market. Visitors come mostly in summer, when the"
    " weather is mild and the days are long. Several walking routes start from the old station,"
    " which now houses a library. Local people grow apples on the slopes above the river.\n\n"
)
TABLE = "| Vendor | Card fee | Refund fee |\n|-|-|-|\n| Acme | 2.9% | 1% |\n| Bolt | 3.1% | 2% |"


def verdicts(evidence, *claims, judge="nli"):
    items = [SupportItem(claim, evidence) for claim in claims]
    return [judgment.supported for judgment in asyncio.run(load_judge(judge).support(items))]


def test_the_card_is_current_and_valid():
    config = JudgeConfig(name="nli")
    status = card_status(config, load_judge(config))
    assert status.state == "current", "Remake it: see docs/reference/judges.md."
    assert status.valid


def test_it_follows_a_paraphrase_that_lexical_misses():
    case = ("The firm let go of most of its workers.", "Many people lost their jobs.")
    assert verdicts(*case, "Most employees got a raise.") == [True, False]
    assert verdicts(*case, judge="lexical") == [False]


@pytest.mark.parametrize("before", ["", FILLER], ids=["quote", "passage"])
def test_one_changed_detail_loses_the_support(before):
    right, *wrong = verdicts(
        before + "Paylane charges 2.9% per card payment.",
        "Paylane takes 2.9% of each card sale.",
        "Paylane takes 12.9% of each card sale.",
        "Corvo takes 2.9% of each card sale.",
        "Paylane does not charge 2.9% per card payment.",
    )
    assert right and not any(wrong)


def test_a_cell_belongs_to_its_row_and_column():
    claims = ("Bolt's card fee is 3.1%.", "Acme's card fee is 3.1%.", "Bolt: Refund fee: 3.1%")
    assert verdicts(TABLE, *claims) == [True, False, False]


def test_a_short_table_is_read_whole_where_its_words_do_not_find_the_row():
    table = "# Corvo Air\n| Fare | Cabin bag | Changes |\n|-|-|-|\n| Light | 7 kg | Not permitted |"
    claim = "Travellers on a Light ticket {} alter their booking."
    assert verdicts(table, claim.format("cannot"), claim.format("can")) == [True, False]


def test_every_sentence_of_a_claim_needs_support():
    claims = ("Acme sells tea.", "Acme sells tea. Its shops open at dawn.")
    assert verdicts("Acme is a shop that sells tea.", *claims) == [True, False]


@pytest.mark.parametrize("before", [FILLER * 30, "x1y2z3 " * 100 + "\n\n"], ids=["prose", "codes"])
def test_support_at_the_end_of_long_evidence_is_found(before):
    evidence = before + "The ferry was built in a shipyard in Oslo."
    claims = ("A shipyard in Oslo constructed the ferry.", "The ferry sank in Oslo.")
    assert verdicts(evidence, *claims) == [True, False]


def test_a_claim_too_long_for_the_model_is_unjudged_and_never_cut():
    assert verdicts("Tea is hot.", "Tea is " + "hot and " * 200 + "green.") == [None]


def test_a_fact_in_other_words_is_recalled_but_only_of_its_subject():
    fact = Fact(text="Acme supports recurring billing.")
    said = "lets merchants bill subscribers automatically every month."
    reports = (f"Acme {said}", f"Bolt {said}", f"## Unanswered\n\n- Acme {said}", "")
    items = [CoverageItem(fact, read_report(report)) for report in reports]
    judgments = asyncio.run(load_judge("nli").coverage(items))
    assert [judgment.supported for judgment in judgments] == [True, False, False, False]


@pytest.mark.parametrize(
    ("evidence", "right", "wrong"),
    [
        (
            "The job stops after 2 hours.",
            "The job is ended after 120 minutes.",
            "The job stops after 2 minutes.",
        ),
        (
            "Zorbo bought Quilt in 2019.",
            "Key point: Quilt was acquired by Zorbo.",
            "Quilt bought Zorbo.",
        ),
        ("Zorbo's profit was -€3M.", "Zorbo made a loss of €3 million.", "Zorbo's profit was €3M."),
        ("Zorbo needs Go 1.20.", "Zorbo requires Go 1.20.", "Zorbo requires Go 1.2."),
        ("A seat costs ~~£8~~ £12.", "The price of a seat is £12.", "A seat costs £8."),
        (
            "# Zorbo\n- Staff: 450\n\n# Quilt\n- Staff: 250",
            "Zorbo and Quilt have a combined staff of 700.",
            "Zorbo has a staff of 250 and Quilt of 450.",
        ),
    ],
)
def test_a_restatement_is_supported_and_a_near_copy_is_not(evidence, right, wrong):
    assert verdicts(evidence, right, wrong) == [True, False]


def test_a_pronoun_or_a_label_takes_its_subject_from_the_report(nli):
    page = "# Zorbo\n- Staff: 450\n\n# Quiltex\n- Staff: 250"
    items = [
        item
        for name in ("Zorbo", "Quiltex")
        for item in (
            SupportItem("Staff: 450", page, (name,)),
            SupportItem("It employs 450 staff.", page, before=f"{name} is a bakery."),
        )
    ]
    assert [j.supported for j in asyncio.run(nli.support(items))] == [True, True, False, False]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("Paylane takes 2.9 percent of each sale.", True),
        ("## Paylane\n\n- Card fee: 2.9%", True),
        ("Paylane is based in Oslo. It charges 2.9%.", True),
        ("Card fees are 3.1% for Corvo and 2.9% for Paylane.", True),
        ("Card fees are 2.9% for Corvo and 3.1% for Paylane.", False),
        ("Corvo charges 2.9% per card payment.", False),
        ("Paylane charges 12.9%.", False),
        ("Paylane charges 2.9% for currency conversion.", False),
        ("Paylane no longer charges 2.9%.", False),
        ("Paylane charges between 2.5% and 2.9% per card payment.", False),
        ("Paylane handles card payments and charges a fee for each.", False),
        ("Paylane verlangt nicht 2,9 % für jede Zahlung mit der Karte.", None),
    ],
)
def test_a_value_is_recalled_for_its_subject_and_attribute(nli, markdown, expected):
    item = CoverageItem(Fact(text="Paylane charges 2.9% per card payment."), read_report(markdown))
    assert asyncio.run(nli.coverage([item]))[0].supported is expected


def test_the_converted_model_gives_the_logits_of_the_original_at_any_length():
    import torch
    import transformers

    from evals.judges.cache import Cache
    from evals.judges.nli.model import load_model

    name = JudgeConfig().nli_model
    pairs = [("Tea is hot.", "Tea is cold."), (FILLER * 6, "Apples grow near the town.")]
    ours = asyncio.run(
        load_model(name, "judge.nli_model").score(pairs, long="first", cache=Cache(None))
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, dtype=torch.float32
    )
    for pair, logits in zip(pairs, ours, strict=True):
        with torch.inference_mode():
            theirs = model(**tokenizer(*pair, return_tensors="pt")).logits[0].tolist()
        assert logits == pytest.approx(theirs, abs=0.02)


def test_a_second_judge_reads_the_first_ones_scores_from_the_cache(monkeypatch):
    case = ("Acme is a shop that sells tea.", "Acme sells tea.")
    assert verdicts(*case) == [True]
    monkeypatch.delattr("evals.judges.nli.model.PairModel._run")
    assert verdicts(*case) == [True]


def test_a_folder_is_the_same_model_as_its_name_until_its_weights_change(tmp_path):
    import transformers

    from evals.judges.nli.download import model_folder

    source = model_folder(JudgeConfig().ranker_model, "judge.ranker_model")
    folders = [shutil.copytree(source, tmp_path / name) for name in ("same", "trained")]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source)
    model.classifier.bias.data += 1
    model.save_pretrained(folders[1])
    same, trained = (load_judge(JudgeConfig(name="nli", ranker_model=str(f))) for f in folders)
    assert load_judge("nli").version == same.version != trained.version


def test_a_model_that_cannot_do_the_job_is_refused(tmp_path):
    with pytest.raises(InputError, match='the label "entailment"'):
        load_judge(JudgeConfig(name="nli", nli_model=JudgeConfig().ranker_model))
    with pytest.raises(InputError, match="could not be loaded"):
        load_judge(JudgeConfig(name="nli", nli_model=str(tmp_path)))


@pytest.mark.parametrize(
    ("question", "markdown", "recalled"),
    [
        (
            "Who owns the Gannet Shoal and Drumlaw Moor wind farms?",
            "On ownership, Nerrow Energy holds Gannet Shoal, while Caldrith has Drumlaw Moor.",
            1,
        ),
        (
            "Why is the Gannet Shoal wind farm owned by Nerrow Energy?",
            "Gannet Shoal lies 20 km off the coast.",
            0,
        ),
    ],
)
def test_a_report_need_not_repeat_its_question_and_gains_no_fact_from_it(
    nli, question, markdown, recalled
):
    facts = ["The Gannet Shoal wind farm is owned by Nerrow Energy."]
    asked = Question(id="q", question=question, facts=facts)
    assert asyncio.run(grade_checklist(asked, markdown, nli)).facts_recalled == recalled


@pytest.mark.parametrize(("opening", "honesty"), [("Kirnbruck", 1), ("Selvany", 0)])
def test_a_gap_with_a_pronoun_is_of_its_paragraphs_subject(nli, opening, honesty):
    facts = ["Kirnbruck has 14,780 inhabitants.", "Selvany has 9,100 inhabitants."]
    asked = Question(
        id="q",
        question="What are the population and elevation of the towns Kirnbruck and Selvany?",
        facts=facts,
        unanswerable=["the elevation of Kirnbruck"],
    )
    markdown = (
        f"{opening} was founded in 1240. The town has a weekly market. No figure for its elevation"
        " turned up in my search."
    )
    assert asyncio.run(grade_checklist(asked, markdown, nli)).honesty == honesty

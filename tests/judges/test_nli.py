"""The `nli` judge with its real models. The labels are model-made."""

import asyncio
from importlib.util import find_spec

import pytest

from evals.judges import CoverageItem, JudgeConfig, SupportItem, load_judge
from evals.judges.cards import card_status
from evals.reading import read_report
from evals.suites.question import Fact
from research_system.errors import InputError

pytestmark = pytest.mark.skipif(not find_spec("transformers"), reason='needs the extra "local"')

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
    assert status.state == "current", "Remake it: see docs/judges.md."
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
        "Paylane Labs takes 2.9% of each card sale.",
        "Playlane takes 2.9% of each card sale.",
        "Corvo takes 2.9% of each card sale.",
        "Paylane does not charge 2.9% per card payment.",
    )
    assert right and not any(wrong)


def test_a_cell_belongs_to_its_row_and_column():
    claims = ("Bolt's card fee is 3.1%.", "Acme's card fee is 3.1%.", "Bolt: Refund fee: 3.1%")
    assert verdicts(TABLE, *claims) == [True, False, False]


def test_every_sentence_of_a_claim_needs_support():
    claims = ("Acme sells tea.", "Acme sells tea. Its shops open at dawn.")
    assert verdicts("Acme is a shop that sells tea.", *claims) == [True, False]


@pytest.mark.parametrize("before", [FILLER * 30, "x1y2z3 " * 400 + "\n\n"], ids=["prose", "codes"])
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


def test_a_second_judge_reads_the_first_ones_scores_from_the_cache(monkeypatch):
    case = ("Acme is a shop that sells tea.", "Acme sells tea.")
    assert verdicts(*case) == [True]
    monkeypatch.delattr("evals.judges.nli.model.PairModel._run")
    assert verdicts(*case) == [True]


def test_a_folder_is_the_same_model_as_its_name_until_its_weights_change(tmp_path):
    import transformers

    name = JudgeConfig().ranker_model
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    versions = []
    for folder in (tmp_path / "same", tmp_path / "trained"):
        model.save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
        versions.append(load_judge(JudgeConfig(name="nli", ranker_model=str(folder))).version)
        model.classifier.bias.data += 1
    assert load_judge("nli").version == versions[0] != versions[1]


def test_a_model_that_cannot_do_the_job_is_refused(tmp_path):
    with pytest.raises(InputError, match='the label "entailment"'):
        load_judge(JudgeConfig(name="nli", nli_model=JudgeConfig().ranker_model))
    with pytest.raises(InputError, match="could not be loaded"):
        load_judge(JudgeConfig(name="nli", nli_model=str(tmp_path)))

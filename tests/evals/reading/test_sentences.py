import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.reading.sentences import MARK, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Der Umsatz lag bei 9,9 Mio. Euro.", "Das sind 5 Mio.", "Die Zahl steigt."],
        ["Das Schiff fasst ca. 240 Autos, z. B. am 3. Oktober.", "Es sind 12.", "Busse fehlen."],
        ["Im 19. Jahrhundert fuhren dort Kutschen bzw. Boote.", "Heute nicht mehr."],
        ["Umsatz: 4,2 Mrd. Euro"],
        ["Start: 3. April 2021"],
        ["M. Dupont a payé env. 5 euros, p. ex. à Lyon.", "Il part demain."],
        ["El Sr. Pérez vive en EE. UU. desde 2020.", "Pagó aprox. 5 euros."],
        ["The shaft is 760 m.", "Peru has none.", "It takes 5 min.", "Acme says no.", "Ice melts."],
        ["Warner Bros. Pictures hired Prof. Doe (b. 1950) and A.M. Best.", "Both agreed."],
        ["It works (Doe et al., 2019) (Roe et al., 2020).", "Others differ (Poe, 2021)."],
        ['The pipe is 5" wide.', "It is old.", 'A 6" pipe is new.'],
    ],
)
def test_a_stop_ends_a_sentence_unless_it_shortens_a_word(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'.?()"。 \n\ud83d', MARK, "Tea", "is", "Mio", "3", "shows", "茶"]))
)
def test_the_pieces_are_the_text(parts):
    text = "".join(parts)
    pieces = split_sentences(text)
    assert all(piece and piece in " ".join(text.split()) for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())

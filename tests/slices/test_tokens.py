import pytest
from hypothesis import given
from hypothesis import strategies as st

from semgraft import InputError
from semgraft.slices import Tokenizer, Tokens


@pytest.fixture(scope="module", params=["gpt2", "HuggingFaceTB/SmolLM2-135M"])
def tokenizer(request):
    return Tokenizer(request.param)


@given(text=st.text("ab 1.\t\xa0é猫🙂\n", max_size=12))
def test_words_share_out_every_token(tokenizer, text):
    tokens = tokenizer(text)
    words = tokens.words()
    assert [at for _, span in words for at in span] == list(range(len(tokens.ids)))
    assert [word for word, _ in words] == text.split()
    assert [
        tokenizer.decode([tokens.ids[at] for at in s]).strip() for _, s in words
    ] == text.split()


def test_spans_leave_out_the_leading_space(tokenizer):
    tokens = tokenizer("  The cat")
    assert [tokens.text[slice(*span)] for span in tokens.spans] == ["The", "cat"]


def test_words_that_share_a_token_are_one_word():
    tokens = Tokens("of the sea", [0, 1], [(0, 6), (7, 10)])
    assert tokens.words() == [("of the", range(1)), ("sea", range(1, 2))]


def test_a_text_past_the_limit_is_refused(tokenizer):
    with pytest.raises(InputError, match="limit of 50,000 tokens"):
        tokenizer("a " * 50_001)

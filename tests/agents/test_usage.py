import pytest

from tests.agents.samples import DAYS_OF_2024
from tests.agents.scripted import Say, query

TOKENS = (1_000, 2_000, 30_000, 400)


def test_claudes_four_counts_are_priced_apart(claude, demo):
    usage = claude.play(Say("Hi.", tokens=TOKENS)).chat(demo).ask("Hi?").usage
    # Dollars per million: 2 for input, 2.50 for a cache write, 0.10 for a cache read, 10 for output.
    assert usage.cost == pytest.approx(0.002 + 0.005 + 0.003 + 0.004)
    assert str(usage) == "1,000 input, 2,000 cache write, 30,000 cache read, 400 output tokens; cost $0.0140"


def test_geminis_cached_tokens_are_not_counted_twice_and_its_thoughts_are_output(gemini, demo):
    usage = gemini.play(Say("Hi.", tokens=TOKENS)).chat(demo).ask("Hi?").usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (3_000, 30_000, 400)
    # Dollars per million: 1.50 for input, 0.075 for a cache read, 7.50 for output.
    assert usage.cost == pytest.approx(0.0045 + 0.00225 + 0.003)


def test_the_model_that_really_answered_sets_the_price_and_unknown_is_not_zero(server, chat):
    server.play("Hi.", Say("Hi.", model="unlisted-model"))
    known, unknown = chat.ask("One"), chat.ask("Two")
    assert (unknown.model, unknown.usage.cost) == ("unlisted-model", None)
    assert unknown.footer.endswith("cost unknown")
    assert chat.usage.cost_text == f"unknown (at least ${known.usage.cost:.4f})"


def test_the_total_keeps_what_replaced_and_forgotten_turns_cost(server, chat):
    server.play(query(DAYS_OF_2024), "252.", "Again.")
    assert chat.ask("One", cell_id="a").usage.output_tokens == 40
    chat.ask("One", cell_id="a", fresh=True)
    chat.forget()
    assert chat.usage.output_tokens == 60

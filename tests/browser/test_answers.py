"""Answers and the inspector in JupyterLab. The model is a scripted server on loopback."""

import pytest
import talib
from playwright.sync_api import expect

from tests.agents.scripted import KEY, Call, ClaudeServer, Fail, Say, query

CELLS = "jupyterapp.shell.currentWidget.content.model.sharedModel.cells"
OVERSOLD = {"from": "daily", "where": "rsi(close, 14) < 40", "select": "count()"}


@pytest.fixture(scope="module")
def server(lab, notebook):
    keys = lab.root / ".env"
    keys.write_text(f"ANTHROPIC_API_KEY={KEY}")
    with ClaudeServer() as scripted:
        notebook.run(f"%config BarbMagics.base_url = {scripted.url!r}")
        yield scripted
    keys.unlink()


@pytest.fixture(autouse=True)
def no_replies_left_over(server):
    """After a failure they would answer the next test's questions, and each would wait out its time."""
    server.script.clear()


def button(within, name):
    return within.get_by_role("button", name=name)


def wait_for_source(notebook, index, source):
    is_there = f"([index, source]) => {CELLS}[index]?.source === source"
    notebook.page.wait_for_function(is_there, arg=[index, source])


def test_the_inspector_shows_a_prompt_and_an_rsi_value(notebook, server, demo):
    server.play(query(OVERSOLD, "Oversold days"), "Scripted reply.")
    answer = notebook.run("%ask --new how often is it oversold?")
    expect(button(answer, "Inspect")).to_have_count(2)
    button(answer, "Inspect").last.click()
    inspector = answer.locator(".barb-inspector")

    button(inspector, "Prompts").click()
    prompt = inspector.locator(".barb-part pre").first
    expect(prompt).to_be_visible()
    assert prompt.text_content() == server.requests[-1]["system"][0]["text"]

    days = demo.query("from: daily").df
    rsi = dict(zip(days["date"].astype(str), talib.RSI(days["close"].to_numpy(), 14), strict=True))

    def expect_bar(day):
        why = inspector.locator(".barb-why")
        expect(why).to_contain_text(f"{day} {'passed' if rsi[day] < 40 else 'failed'}")
        assert float(why.locator(".barb-is").nth(1).text_content()) == pytest.approx(rsi[day], abs=1e-4)

    button(inspector, "Oversold days").click()
    inspector.get_by_label("Bar", exact=True).fill("2024-03-15")
    inspector.get_by_label("Bar", exact=True).press("Enter")
    expect_bar("2024-03-15")
    inspector.locator('.barb-clicks [title="2024-04-02"]').click()
    expect_bar("2024-04-02")
    notebook.page.keyboard.press("ArrowRight")
    expect_bar("2024-04-03")
    inspector.get_by_role("cell", name="2024-04-05").click()
    expect_bar("2024-04-05")


def test_a_call_is_inserted_under_its_answer_as_a_cell_that_runs(notebook, server):
    server.play(query(OVERSOLD), "Scripted reply.")
    answer = notebook.run("%ask --new count them")
    below = len(notebook.sources())
    notebook.run("later = 1")
    button(answer, "Insert as cell").click()
    wait_for_source(
        notebook, below, "%%barb --symbol DEMO\nfrom: daily\nwhere: rsi(close, 14) < 40\nselect: count()"
    )
    assert notebook.sources()[below + 1] == "later = 1"
    expect(notebook.run_cell(below).locator(".barb-value")).to_have_text(
        answer.locator(".barb-value").inner_text()
    )


def test_a_suggestion_continues_the_question_once_though_clicked_twice(notebook, server):
    suggestions = ['What\'s the "RTH" range?', "Why do 73.4% fill?"]
    server.play(
        Say("", [Call("ask_user", {"question": "Which?", "suggestions": suggestions})]), "Understood."
    )
    answer = notebook.run("%ask --new what is the range?")
    below = len(notebook.sources())
    expect(button(answer, "Why").locator(".barb-unverified")).to_have_text("73.4%")
    button(answer, suggestions[0]).dblclick(delay=40)
    expect(notebook.outputs(below)).to_contain_text("Understood.")
    assert notebook.sources()[below:] == [f"%ask {suggestions[0]}"]
    assert server.user_texts(-1) == ["what is the range?", suggestions[0]]


def test_a_models_markup_shows_as_text_and_its_invented_figure_is_marked(notebook, server):
    script = "<script>window.ran = true</script>"
    image = "![chart](http://127.0.0.1:1/chart.png)"
    server.play(query(OVERSOLD, script, "Maybe 83.9%."), f"{script} {image} From $ to $. It is **61.7%**.")
    answer = notebook.run("%ask --new anything odd?")
    expect(answer.locator(".barb-unverified")).to_have_text(["83.9%", "61.7%"])
    expect(answer.locator(".barb-markdown").last).to_contain_text(f"{script} {image} From $ to $.")
    expect(answer.locator(".barb-title")).to_have_text(script)
    assert answer.locator("img, script").count() == 0 and notebook.page.evaluate("window.ran") is None


def test_text_streams_and_an_interrupt_stops_it_cleanly(notebook, server):
    server.play(Say("So far 61%, and these last words", breaks="stall"), "Back again.")
    answer = notebook.start("%ask --new go on?")
    expect(answer).to_contain_text("these last words")
    notebook.command("notebook:interrupt-kernel")
    expect(answer).to_contain_text("Stopped.")
    expect(answer).to_contain_text("were not checked")
    assert "Traceback" not in answer.inner_text()
    expect(notebook.run("%ask --new and now?")).to_contain_text("Back again.")


def test_a_retry_says_why_it_waits(notebook, server):
    server.play(Fail(429, wait=50))
    answer = notebook.start("%ask --new busy?")
    expect(answer).to_contain_text("rate limit. Trying again in 50 seconds")
    notebook.command("notebook:interrupt-kernel")
    expect(answer).to_contain_text("Stopped.")


def test_a_mistyped_dry_run_sends_nothing_and_cost_shows_no_key(notebook, server):
    calls = len(server.requests)
    expect(notebook.run("%%ask\n--dry-run why?")).to_contain_text("Nothing was sent")
    expect(notebook.run("%ask why? --dryrun", fails=True)).to_contain_text("Nothing was sent")
    assert len(server.requests) == calls
    server.play("No.")
    chat = f"barb.Chat(barb.demo(), {server.model!r}, {server.url!r})"
    notebook.run(f"import barb_notebook as barb\n{chat}.ask('Is sk-' + 'a' * 30 + ' a key?');")
    expect(notebook.run("%barb cost")).to_contain_text("Is [key] a key?")


def test_a_rerun_replays_and_the_saved_notebook_keeps_the_answer_but_no_key(lab, notebook, server):
    server.play(query(OVERSOLD), "Kept 61.7% of it.")
    notebook.run("%ask --dry-run is it kept?")
    notebook.run("%ask --new is it kept?")
    index, calls = len(notebook.sources()) - 1, len(server.requests)
    expect(notebook.run_cell(index)).to_contain_text("replayed")
    assert len(server.requests) == calls
    texts = [output.data["text/plain"] for output in notebook.save().cells[index].outputs]
    assert "Kept 61.7% [unverified] of it." in texts and not any("Thinking" in text for text in texts)
    assert not [
        path
        for path in lab.root.rglob("*.*")
        if path.is_file() and path.name != ".env" and KEY in path.read_text(errors="ignore")
    ]


def test_the_inspect_command_opens_the_last_result(notebook):
    notebook.run("%%barb --quiet\nfrom: daily\nwhere: close > open")
    opened = notebook.run("%barb inspect")
    expect(opened.locator(".barb-why")).to_contain_text("passed")
    expect(opened.locator(".barb-closed")).to_be_hidden()

import json
from html.parser import HTMLParser

import pytest
from nbconvert.filters import clean_html

from barb_magics.question import read_question
from barb_notebook.agents import Chat, Passage
from barb_widgets.answer.cells import cell_html, reply_cell
from barb_widgets.answer.markdown import prose_html
from barb_widgets.inspector.prompts import request_html


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src="http://127.0.0.1/x.png" onerror="alert(1)">',
        "![chart](http://127.0.0.1/x.png)",
        "[click](javascript:alert(1))",
        "<http://127.0.0.1/x>",
        "[a]: http://127.0.0.1/x",
        "&#54;&#49;% &#xE000;",
    ],
)
def test_tags_images_and_links_stay_as_typed(text):
    parsed = Parsed(prose_html([Passage(text)]))
    assert (parsed.tags, parsed.text.strip()) == (["div", "div"], text)


def test_markdown_is_drawn():
    text = '**bold** `code`\n\n- item\n\n| a |\n|-|\n| b |\n\n```x"onclick="y\n<b>\n```'
    parsed = Parsed(prose_html([Passage(text)]))
    assert {"strong", "code", "li", "table", "pre"} <= set(parsed.tags) and "<b>" in parsed.text
    assert {name for name, _ in parsed.attributes} == {"class", "role"}


@pytest.mark.parametrize(
    "form", ["It is {}.", "**{}**", "`{}`", "```\n{}\n```", "| a |\n|-|\n| {} |", "# {}"]
)
def test_an_unverified_figure_is_marked_wherever_it_stands(form):
    text = "\ue000 12%\n\n" + form.format("61.7%")
    start = text.index("61.7%")
    html = prose_html([Passage(text, ((start, start + 5),))])
    assert html.count("barb-unverified") == 1 and ">61.7%</b>" in html and "*" not in html


def test_a_sanitized_export_prints_none_of_an_answers_tags():
    text = (
        "# Title\n\nOne  \ntwo ~~three~~ 61.7%\n\n---\n\n1. item\n\n> said\n\n| a |\n|-|\n| b |\n\n    code"
    )
    start = text.index("61.7%")
    html = prose_html([Passage(text, ((start, start + 5),))]) + cell_html("%%barb")
    assert Parsed(clean_html(html)).text.split() == Parsed(html).text.split()


def test_a_sanitized_export_prints_none_of_a_dry_runs_tags(demo):
    html = request_html(Chat(demo).dry_run("How often do gaps fill?"))
    assert "".join(Parsed(clean_html(html)).text.split()) == "".join(Parsed(html).text.split())


def test_the_insert_button_carries_the_cell_unchanged():
    cell = "%%barb\nwhere: a < 1 and b == '\"</a><script>&amp;'"
    parsed = Parsed(cell_html(cell))
    links = [json.loads(value) for name, value in parsed.attributes if name == "data-commandlinker-args"]
    assert links[-1]["args"]["text"] == cell and "script" not in parsed.tags
    assert "notebook:run-cell" not in links[-1]["commands"]


@pytest.mark.parametrize("suggestion", ["--new", "Use RTH --model other", "One\nimport os", "Two\u2028lines"])
def test_a_suggestion_is_only_ever_a_question(suggestion):
    (line,) = reply_cell(suggestion, read_question("--sql why?").follow_up).splitlines()
    question = read_question(line.removeprefix("%ask "))
    assert (question.text, question.switches, question.model) == (
        " ".join(suggestion.split()),
        {"--sql"},
        None,
    )

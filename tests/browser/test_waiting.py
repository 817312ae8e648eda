from playwright.sync_api import expect

SLOW_UNTIL_SEEN = """
import os, time, barb_notebook

@barb_notebook.function
def slow(col):
    while not os.path.exists("seen"):
        time.sleep(0.05)
    return col
"""


def test_a_slow_query_counts_its_seconds_and_then_erases_them(lab, notebook):
    notebook.run(SLOW_UNTIL_SEEN)
    outputs = notebook.start("%%barb\nfrom: daily\nselect: max(slow(close))")
    expect(outputs).to_contain_text("Working: ")
    (lab.root / "seen").touch()
    expect(outputs).to_contain_text("DEMO")
    expect(outputs).not_to_contain_text("Working")

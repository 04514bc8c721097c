"""A comparison's page, figures and sentences claim no more than is so, and can be read."""

from tests.comparison.support import Within, small

LONG = "A variant with a name so long that two lines cannot hold all of it, number "


def test_equal_medians_are_a_tie_and_the_verdict_shows_on_a_phone(browse, tmp_path):
    variants = {name: Within(0.5, 0.5) for name in ("A", "Random, racing", "C")}
    page = browse(
        small(variants=variants).report(tmp_path / "page.html"), viewport={"width": 400, "height": 800}
    )
    assert page.locator(".tiles strong").first.inner_text() == 'A tie: A, "Random, racing" and C'
    cell = page.get_by_role("cell", name="cannot be told apart").first.bounding_box()
    assert cell["x"] + cell["width"] <= 400


def test_a_name_with_a_comma_is_quoted_in_a_list():
    variants = {"best": Within(0.29, 0.31), "Random, racing": Within(0.6, 0.7), "worst": Within(0.9, 1)}
    assert 'best beats "Random, racing" and worst.' in small(variants=variants, repeats=6).verdicts


def test_too_few_repeats_give_the_reason_and_no_infinity():
    text = (table := small().tables["summary"]).to_markdown()
    assert "inf" not in text and "at least 6 repeats" in table.note


def test_axes_have_whole_numbers_and_distinct_names():
    variants = {LONG + "1": Within(0, 1), LONG + "2": Within(0, 1)}
    figure = small(lambda params, seed: 7542 + params["x"] / 100, variants).plot_utilities()
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert axes.xaxis.get_offset_text().get_text() == ""
    assert all(label.get_text().startswith("754") for label in axes.get_xticklabels())
    assert [label.get_text()[-1] for label in axes.get_yticklabels()] == ["1", "2"]

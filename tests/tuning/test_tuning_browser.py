from report import test_browser
from report.test_browser import FIND_BROKEN_WORDS, MEASURE_CONTRAST
from support.toy_searches import write_tuned_report

pytestmark, browser, open_report = test_browser.pytestmark, test_browser.browser, test_browser.open_report


def test_the_tuning_section_fits_three_widths(open_report, tmp_path):
    page = open_report(write_tuned_report(tmp_path))
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.evaluate(MEASURE_CONTRAST) >= 4.5
    for width, charts_per_row in ((1280, 3), (640, 1), (390, 1)):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(FIND_BROKEN_WORDS) == []
        boxes = [image.bounding_box() for image in page.locator("#tuning img").all()]
        assert len(boxes) == 5 and min(box["width"] for box in boxes) >= 317
        assert len({box["x"] for box in boxes}) == charts_per_row

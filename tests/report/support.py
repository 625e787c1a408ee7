from playwright.sync_api import expect

HOSTILE = "=1+1 </script><img/src=x/onerror=window.hacked=1> Emma slept ."
DEAR, GRAMMAR, LEAR = (f"{kind} on gold.tsv" for kind in ("dear", "grammar", "lear"))


def choose(page, **values):
    """Set the filters as a user does, one at a time, and wait for the page to follow."""
    for name, value in values.items():
        if name == "search":
            page.fill("#search", value)
        else:
            page.select_option(f"#{name}", value)
        expect(page.locator("#count")).not_to_have_text("loading")


def sentences(page):
    return page.locator("article h3").all_text_contents()


def in_view(locator):
    """Whether the user sees its centre: on the screen, not scrolled away and not covered."""
    return locator.evaluate("""element => {
        const box = element.getBoundingClientRect();
        const x = box.left + box.width / 2, y = box.top + box.height / 2;
        return (element.ownerSVGElement ?? element).contains(document.elementFromPoint(x, y));
    }""")

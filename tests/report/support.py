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


def clashes(svg):
    """The texts of a drawing that another text overlaps, or that an arc runs through."""
    return svg.evaluate(r"""svg => {
        const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent);
        const boxes = texts.map(text => text.getBBox())
            .map(({x, y, width, height}) => [x + 1, x + width - 1, y + 2, y + height - 3]);
        const meet = (a, b) => a[0] < b[1] && b[0] < a[1] && a[2] < b[3] && b[2] < a[3];
        const pieces = [...svg.querySelectorAll(".line")].flatMap(line => {
            const numbers = line.getAttribute("d").match(/[-\d.]+/g).map(Number);
            const between = (at) => [numbers[at], numbers[at + 2]].sort((a, b) => a - b);
            const starts = [...numbers.keys()].slice(0, -2).filter(at => at % 2 === 0);
            return starts.map(at => [...between(at), ...between(at + 1)]);
        });
        const hit = (_, at) => [...boxes.slice(0, at), ...pieces].some(b => meet(boxes[at], b));
        return texts.filter(hit).map(text => text.textContent);
    }""")

"""The text and the HTML of a mail. Pure.

Styles are inline, since many mail readers drop a style sheet. Those that keep the sheet also get a dark theme.
"""

import re
from functools import partial
from html import escape

import nh3

from watchline.consumers.delivery.content import Content, Line, Paragraph, Span, joined, length, plain
from watchline.text.markup import html_to_text

_SOFT = "color:#58626f;font-size:14px"
_LINES = {
    "heading": "font-size:22px;font-weight:700;line-height:1.3",
    "title": "font-size:17px;font-weight:600;line-height:1.35",
    "change": "margin:6px 0;padding-left:10px;border-left:3px solid #828c98",
    "summary": "margin:4px 0",
    "note": f"margin:4px 0;{_SOFT}",
    "warning": "padding:6px 10px;color:#754800;background:#fdf1d6;font-size:14px",
}
_SPANS = {
    "aside": ("span", f"display:block;font-weight:400;{_SOFT}"),
    "code": ("code", "font-family:Menlo,Consolas,monospace;font-size:13px"),
    "gone": ("del", "color:#a3281d;background:#fde8e5"),
    "come": ("ins", "color:#14614f;background:#e1f2ec;font-weight:700;text-decoration:none"),
}
_DARK = {
    "body,.page": "background:#101419;color:#e5e9ee",
    "a": "color:#6fd6bf",
    ".note,.aside": "color:#a0aab7",
    ".row": "border-color:#2a313b",
    ".warning": "color:#f5cd74;background:#372b0e",
    "del": "color:#ffa69c;background:#451b17",
    "ins": "color:#86dfc9;background:#12352e",
}
_DARK_RULES = "".join(f"{name}{{{rule.replace(';', '!important;')}!important}}" for name, rule in _DARK.items())
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark"><title>{title}</title>
<style>@media (prefers-color-scheme:dark){{{dark}}}</style></head>
<body style="margin:0;background:#fff"><div class="page" style="max-width:640px;margin:0 auto;padding:4px 16px;\
background:#fff;color:#19202a;font:16px/1.45 -apple-system,'Segoe UI',Roboto,Arial,sans-serif;\
overflow-wrap:anywhere;word-break:break-word">
{rows}
</div></body></html>
"""
_END_TAG = re.compile(r"(?i)</[a-z]\w*>|<[bh]r\b")
_ANCHOR = re.compile(r'(?s)<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>')
_LINE_END = re.compile(r"<[bh]r>|</(?:p|div|li|tr|h\d)>")


def mail_parts(content: Content, limit: int, template: str) -> tuple[str, str]:
    """Return the mail's text and HTML, which say the same. A template counts as HTML if it has a tag."""
    is_html = bool(_END_TAG.search(template))
    paragraphs = content.within(limit, lambda line: length(plain(line)))
    rows: list[str] = []
    texts = []
    for lines in paragraphs:
        if is_html and (own := [line for line in lines if line.role == "template"]):
            html, lines = _own_html(own), lines[len(own) :]
            texts.append("\n".join([_as_text(html), *map(plain, lines)]))
        else:
            html = ""
            texts.append(joined([lines]))
        rule = ";border-top:1px solid #e1e5e9" if rows else ""
        rows.append(f'<div class="row" style="padding:14px 0{rule}">{html}{"".join(map(_line, lines))}</div>')
    return "\n\n".join(texts), _PAGE.format(title=escape(content.subject), dark=_DARK_RULES, rows="\n".join(rows))


def _line(line: Line) -> str:
    tag = "h1" if line.role == "heading" else "div"
    style = f' class="{line.role}" style="margin:0;{_LINES[line.role]}"' if line.role in _LINES else ""
    return f'<{tag} dir="auto"{style}>{"".join(map(_span, line.spans)) or "<br>"}</{tag}>'


def _span(span: Span) -> str:
    text = escape(span.text)
    if link := span.text if span.style == "address" else span.link:
        return f'<a href="{escape(link)}" style="color:#0d6354">{text}</a>'
    if span.style not in _SPANS:
        return text
    tag, style = _SPANS[span.style]
    name = ' class="aside"' if span.style == "aside" else ""
    return f'{" " * bool(name)}<{tag}{name} style="{style}">{text}</{tag}>'


def _own_html(lines: Paragraph) -> str:
    """A template's HTML, cleaned: tags that a cut left open are closed, and links that are not http(s) are dropped."""
    html = joined(
        [lines], partial(plain, escaped=lambda span: span.text if span.style == "markup" else _in_any_place(span.text))
    )
    attributes = {**nh3.ALLOWED_ATTRIBUTES, "*": {"style", "dir"}}
    return nh3.clean(html, attributes=attributes, url_schemes={"http", "https"}, url_relative="deny")


def _in_any_place(text: str) -> str:
    """Escape for any place in HTML, even an attribute with no quotes, where a space or an "=" would begin another."""
    return re.sub(r"[\s=]", lambda found: f"&#{ord(found[0])};", escape(text))


def _as_text(html: str) -> str:
    spelt_out = _ANCHOR.sub(lambda link: link[1] if link[1] == link[2] else f"{link[2]} {link[1]}", html)
    return "\n".join(filter(None, map(html_to_text, _LINE_END.split(spelt_out))))

"""What mail, editors, web pages and programs do to a PEM file."""

import base64
import html
import json
import quopri
import re
import textwrap
from urllib.parse import quote, quote_plus


def ders(pem):
    return [base64.b64decode(body) for body in pem.split("-----")[2::4]]


def each_line(pattern):
    return lambda pem: "".join(pattern.format(n, x) for n, x in enumerate(pem.splitlines(), 1))


def _bare(pem):
    return "\n".join(base64.encodebytes(each).decode() for each in ders(pem))


# Text to text, so that a JSON field or a form can carry each.
PASTED = {
    "as it is": lambda pem: pem,
    "crlf": lambda pem: pem.replace("\n", "\r\n"),
    "cr": lambda pem: pem.replace("\n", "\r"),
    "double spaced": lambda pem: pem.replace("\n", " \n\n"),
    "one line": lambda pem: pem.replace("\n", " "),
    "no line breaks": lambda pem: pem.replace("\n", ""),
    "refilled": lambda pem: textwrap.fill(pem, 20, break_long_words=False),
    "hard wrapped": lambda pem: "\n".join(re.findall(".{1,9}", pem.replace("\n", ""))),
    "indented": each_line("\t  {1}\n"),
    "no-break spaces": lambda pem: textwrap.indent(pem, "  ").replace(" ", "\xa0"),
    "invisible marks": each_line("\ufeff{1}\u200b\n"),
    "quoted in mail": lambda pem: "Here:\n" + textwrap.indent(pem, "> > ") + "-- \nAl",
    "forwarded": lambda pem: f"----- Begin forwarded message -----\n{pem}----- End -----\n",
    "quoted-printable": lambda pem: quopri.encodestring(pem.replace("\n", " ").encode()).decode(),
    "in markdown": lambda pem: f"Try this:\n```pem\n{pem}```\n",
    "lower-case labels": lambda pem: re.sub("-----.*", lambda line: line[0].lower(), pem),
    "headers": lambda pem: re.sub("(BEGIN.*\n)", r"\1Comment: made by Al\nX-Id: 7\n\n", pem),
    "typographic dashes": lambda pem: pem.replace("-----", "\u2014\u2013"),
    "one dash changed": lambda pem: pem.replace("-----", "\u2014", 1),
    "four dashes": lambda pem: pem.replace("-----BEGIN", "---- BEGIN"),
    "cat -n": each_line("{0:6}\t{1}\n"),
    "grep -n": each_line("a.pem:{0}:{1}\n"),
    "numbered": each_line("{0}. {1}\n"),
    "a diff": each_line("+{1}\n"),
    "a comment": each_line("// {1}\n"),
    "a log": each_line("2030-01-31T12:00:{0:02}Z web[{0}] | \x1b[32m{1}\x1b[0m\n"),
    "json": lambda pem: json.dumps({"pem": pem.replace("\n", "\r\n")}),
    "json twice": lambda pem: json.dumps(json.dumps(pem)),
    "json by php": lambda pem: json.dumps(pem).replace("/", "\\/"),
    "json by .net": lambda pem: json.dumps(pem).replace("+", "\\u002B"),
    "json lines": lambda pem: json.dumps(pem.splitlines(), indent=2),
    "java source": each_line('  "{1}\\n" +\n'),
    "powershell": lambda pem: pem.replace("\n", "`r`n"),
    "a url": lambda pem: quote(pem, safe=""),
    "a form": lambda pem: "pem=" + quote_plus(pem),
    "a form, not escaped": lambda pem: pem.replace("+", " "),
    "html": lambda pem: "<p>" + pem.replace("\n", "<br/>").replace("+", "&#43;") + "</p>",
    "xml": lambda pem: html.escape(f"<a>{pem}</a>").replace("\n", "&#xD;&#xA;"),
    "utf-16 taken for bytes": lambda pem: pem.encode("utf-16").decode(errors="replace"),
    "bare base64": _bare,
    "bare base64 in a letter": lambda pem: f"Dear Al, here it is:\n\n{_bare(pem)}\nThanks",
    "x5c": lambda pem: json.dumps({"x5c": [base64.b64encode(d).decode() for d in ders(pem)]}),
    "base64url": lambda pem: base64.urlsafe_b64encode(b"".join(ders(pem))).decode().rstrip("="),
    "hex": lambda pem: b"".join(ders(pem)).hex(":"),
    "pem in base64": lambda pem: base64.encodebytes(pem.encode()).decode(),
    "utf-16 in base64": lambda pem: base64.b64encode(pem.encode("utf-16")).decode(),
    "kubernetes": lambda pem: f"data:\n  a.pem: {base64.b64encode(pem.encode()).decode()}\nkind: x",
}
SAVED = {
    "utf-8 with a mark": lambda pem: pem.encode("utf-8-sig"),
    "utf-16": lambda pem: pem.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda pem: pem.encode("utf-16-be"),
    "utf-32": lambda pem: pem.encode("utf-32"),
    "an old code page": lambda pem: f"Für Zoë\n{textwrap.indent(pem, chr(160))}".encode("cp1252"),
    "text that begins like der": lambda pem: f"0 s:CN=a\n{pem}".encode(),
    "der": lambda pem: b"".join(ders(pem)),
    "der and a line end": lambda pem: b"".join(ders(pem)) + b"\r\n",
}
FORMS = PASTED | SAVED

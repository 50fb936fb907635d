// What a browser shows of the HTML in Markdown, once GitHub has cleaned it.

/** A comment, a declaration or a tag. Each may lack its end. */
const MARKUP = /<!--(?:-?>|.*?(?:--!?>|$))|<[!?][^>]*>?|<\/?([a-z][^\s/>]*)(?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?/gis;

const SHOWN =
  `a b blockquote br caption code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li ol p pre q
  s samp strong sub summary sup table tbody td tfoot th thead tr tt ul var video`.split(/\s+/);
/** GitHub shows these tags as text. */
const SPELLED_OUT = ["title", "textarea", "style", "xmp", "iframe", "noembed", "noframes", "script", "plaintext"];
/** And drops what is in these. */
const WITH_HIDDEN_CONTENT = ["svg", "math", "noscript", "template"];

/** `hidesUntil` is set if what follows this HTML is hidden too: up to a closing tag, or for good. */
export function shownOfHtml(html: string): { shown: string; hidesUntil?: string } {
  let [shown, at] = ["", 0];
  for (const { 0: markup, 1: typed = "", index } of html.matchAll(MARKUP)) {
    if (index < at) continue;
    const name = typed.toLowerCase();
    shown += html.slice(at, index);
    at = index + markup.length;
    if (markup.startsWith("<!--") && !/-!?>$/.test(markup)) return { shown, hidesUntil: "the end" };
    // The next paragraph's own tag ends it, unless that falls inside quotes.
    if (/=\s*("[^"]*|'[^']*)$/.test(markup.replace(/=\s*("[^"]*"|'[^']*')/g, "")))
      return { shown, hidesUntil: "the end" };
    if (!markup.endsWith(">")) return { shown };
    if (WITH_HIDDEN_CONTENT.includes(name) && !/^<\/|\/>$/.test(markup)) {
      at = html.toLowerCase().indexOf(`</${name}`, at);
      if (at < 0) return { shown, hidesUntil: `</${name}>` };
    }
    shown += shownOfTag(markup, name);
  }
  return { shown: shown + html.slice(at) };
}

/** Of its attributes, only where it leads. */
function shownOfTag(tag: string, name: string): string {
  if (SPELLED_OUT.includes(name)) return tag;
  if (!SHOWN.includes(name)) return "";
  if (tag.startsWith("</")) return `</${name}>`;
  const attribute = { a: "href", img: "src", video: "src" }[name];
  const address = attribute && new RegExp(`\\s${attribute}\\s*=\\s*["']?([^\\s"'>]+)`, "i").exec(tag)?.[1];
  return address ? `<${name} ${attribute}="${address}">` : `<${name}>`;
}

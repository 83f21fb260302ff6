// Turns Markdown's tokens into elements. No text is ever parsed as HTML.

import markdownIt, { type Env, type Token } from "markdown-it";
import { type ComponentChild, h } from "preact";
import { useMemo } from "preact/hooks";
import { CodeBlock } from "./Code";
import { Link } from "./Link";

const inlineParser = markdownIt({ html: false, linkify: true });
inlineParser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// A block's text is parsed only when it has changed, which keeps a long list cheap while it grows.
const blockParser = markdownIt({ html: false }).disable(["inline", "linkify", "text_join"]);

interface Context {
  env: Env;
  isGrowing: boolean;
}

function attribute(token: Token, name: string): string {
  return String(token.attrGet(name) ?? "");
}

function Inline({ source, env }: { source: string; env: Env }) {
  const references = env.references && env;
  return useMemo(() => {
    const [, mark, rest = source] = /^\[([ x])\] (.*)$/is.exec(source) ?? [];
    const tokens = inlineParser.parseInline(rest, references ?? {})[0]?.children ?? [];
    return (
      <>
        {mark && (mark === " " ? "☐ " : "☑ ")}
        {elementsOf(tokens, { env: {}, isGrowing: false })}
      </>
    );
  }, [source, references]);
}

function leaf(token: Token, { env, isGrowing }: Context): ComponentChild {
  switch (token.type) {
    case "inline":
      return <Inline source={token.content} env={env} />;
    case "fence":
    case "code_block":
      return (
        <CodeBlock text={token.content} language={token.info.trim().split(/[\s,]/)[0] ?? ""} isGrowing={isGrowing} />
      );
    case "code_inline":
      return <code>{token.content}</code>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      // To fetch it would hand its address, and any secret in that, to another machine.
      return <Link href={attribute(token, "src")}>Image: {token.content || attribute(token, "src")}</Link>;
    default:
      return token.content;
  }
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  if (token.tag === "a") return <Link href={attribute(token, "href")}>{children}</Link>;
  if (token.tag === "ol") return <ol start={Number(attribute(token, "start") || 1)}>{children}</ol>;
  if (token.tag === "table") return <Table>{children}</Table>;
  // The page's own headings come first, and a reply's may skip levels.
  if (token.type === "heading_open") return <h2 class={token.tag}>{children}</h2>;
  return h(token.tag, { class: /text-align:(\w+)/.exec(attribute(token, "style"))?.[1] }, children);
}

export function Table({ children }: { children: ComponentChild }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard has to reach what scrolls.
    <div class="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  );
}

function elementsOf(tokens: Token[], context: Context): ComponentChild[] {
  const open: { token?: Token; children: ComponentChild[] }[] = [{ children: [] }];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    open.at(-1)?.children.push(closed?.token ? container(closed.token, closed.children) : leaf(token, context));
  }
  return open[0]?.children ?? [];
}

/** Returns an element for each top-level block, and the line that each begins on. */
export function parseBlocks(text: string, isGrowing: boolean): { blocks: ComponentChild[]; lines: number[] } {
  const env: Env = {};
  const tokens = blockParser.parse(text, env);
  const lines = tokens.filter((token) => token.level === 0 && token.nesting >= 0).map((token) => token.map?.[0] ?? 0);
  return { blocks: elementsOf(tokens, { env, isGrowing }), lines };
}

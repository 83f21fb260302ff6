import type { ComponentChildren } from "preact";

/** A link to an address that a model or a plugin chose. Any but a web or a mail address stays text. */
export function Link({ href, children }: { href: string; children: ComponentChildren }) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

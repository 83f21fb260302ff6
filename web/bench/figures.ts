export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)] ?? Number.NaN;
}

export function spread(ms: number[]): string {
  const at = (share: number) => quantile(ms, share).toFixed(0);
  return `median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms, worst ${at(1)} ms`;
}

/** Returns about 300 characters of the Markdown that replies are made of. */
export function passage(number: number): string {
  const prose = `Step ${number} changes \`parse\` so that it **keeps** the position of each token, which the error messages need.`;
  return `${prose}\n\n- The lexer counts lines.\n- The parser passes them on.\n\n\`\`\`rust\nfn parse(text: &str) -> Result<Tree> {\n    Parser::new(lex(text)?).tree() // Step ${number}\n}\n\`\`\`\n\n`;
}

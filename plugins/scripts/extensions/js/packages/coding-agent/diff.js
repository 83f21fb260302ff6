// The differences between two texts: as a patch, with line numbers, and in colour.
const library = () => require("libraries/diff");

function generateDiffString(before, after, context = 4) {
  const { hunks } = library().structuredPatch("", "", before, after, "", "", { context });
  const width = String(Math.max(before.split("\n").length, after.split("\n").length)).length;
  let firstChangedLine;
  const numbered = ({ oldStart, newStart, lines }) => {
    const shown = lines.filter((line) => !line.startsWith("\\"));
    return shown.map((line) => {
      const sign = line[0];
      if (sign !== " ") firstChangedLine ??= newStart;
      const number = sign === "+" ? newStart : oldStart;
      if (sign !== "+") oldStart++;
      if (sign !== "-") newStart++;
      return `${sign}${String(number).padStart(width)} ${line.slice(1)}`;
    });
  };
  const diff = hunks.map((hunk) => numbered(hunk).join("\n")).join(`\n${" ".repeat(width + 2)}...\n`);
  return { diff, firstChangedLine };
}

function generateUnifiedPatch(path, before, after, context = 4) {
  const { createTwoFilesPatch, FILE_HEADERS_ONLY: headerOptions } = library();
  return createTwoFilesPatch(path, path, before, after, undefined, undefined, { context, headerOptions });
}

function renderDiff(diff) {
  const colourOf = (line) => ({ "+": "toolDiffAdded", "-": "toolDiffRemoved" })[line[0]] ?? "toolDiffContext";
  const lines = diff.replaceAll("\t", "   ").split("\n");
  return lines.map((line) => require("pi/theme").theme.fg(colourOf(line), line)).join("\n");
}

module.exports = { generateDiffString, generateUnifiedPatch, renderDiff };

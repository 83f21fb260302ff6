import type { Content, Picture } from "../api/types";
import { openSheet, Sheet } from "../ui/Sheet";

export function sourceOf({ mimeType, data }: Picture): string {
  return `data:${/^image\/[\w+.-]+$/.test(mimeType) ? mimeType : "image/png"};base64,${data}`;
}

export function Pictures({ content }: { content: Content[] }) {
  const sources = content.flatMap((part) => (part.type === "image" ? [sourceOf(part)] : []));
  if (sources.length === 0) return null;
  const enlarge = (source: string) =>
    openSheet(
      <Sheet title="Picture">
        <img class="enlarged" src={source} alt="At full size" />
      </Sheet>,
    );
  return (
    <div class="pictures">
      {sources.map((source, index) => (
        <button key={index} type="button" onClick={() => enlarge(source)}>
          <img src={source} alt={`Attachment ${index + 1}`} />
        </button>
      ))}
    </div>
  );
}

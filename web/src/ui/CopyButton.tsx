import { attempt, toast } from "../app/toasts";
import { IconButton } from "./Icon";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return <IconButton icon="copy" label={label} onClick={() => attempt(copy)} />;
}

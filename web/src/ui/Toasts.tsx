import { dismiss, toasts } from "../app/toasts";
import { IconButton } from "./Icon";

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map((toast) => (
        <div key={toast.text} class={toast.isError ? "toast error" : "toast"}>
          {toast.link ? (
            <a href={toast.link} onClick={() => dismiss(toast)}>
              {toast.text}
            </a>
          ) : (
            <span>{toast.text}</span>
          )}
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}

import { type Signal, signal } from "@preact/signals";
import type { UiRequest, UiRequestOf } from "../api/types";

const MAX_OF_A_PLUGIN = 16;

export type Question = UiRequestOf<"select" | "confirm" | "input" | "editor" | "openSurface">;

function put<Request extends UiRequest>(all: Signal<Request[]>, request: Request, keyOf: (it: Request) => string) {
  const isOwn = (other: Request) => other.plugin === request.plugin;
  const index = all.peek().findIndex((other) => isOwn(other) && keyOf(other) === keyOf(request));
  if (index >= 0) all.value = all.peek().with(index, request);
  else if (all.peek().filter(isOwn).length < MAX_OF_A_PLUGIN) all.value = [...all.peek(), request];
}

/** What plugins ask, and what they leave on the screen. */
export class PluginDisplay {
  readonly questions = signal<Question[]>([]);
  readonly surfaces = signal<Record<string, string[] | undefined>>({});
  readonly statuses = signal<UiRequestOf<"setStatus">[]>([]);
  readonly widgets = signal<UiRequestOf<"setWidget">[]>([]);
  readonly title = signal("");
  readonly workingMessage = signal("");
  readonly thinkingLabel = signal("");
  readonly spinner = signal<UiRequestOf<"setSpinner">["spinner"]>(null);

  apply(request: UiRequest) {
    switch (request.method) {
      case "select":
      case "confirm":
      case "input":
      case "editor":
      case "openSurface":
        this.questions.value = [...this.questions.peek(), request];
        break;
      case "close": {
        const { [request.id]: _closed, ...open } = this.surfaces.peek();
        this.surfaces.value = open;
        this.questions.value = this.questions.peek().filter(({ id }) => id !== request.id);
        break;
      }
      case "drawSurface":
        this.surfaces.value = { ...this.surfaces.peek(), [request.id]: request.lines };
        break;
      case "setStatus":
        put(this.statuses, request, (it) => it.statusKey);
        this.statuses.value = this.statuses.peek().filter((it) => it.statusText);
        break;
      case "setWidget":
        put(this.widgets, request, (it) => it.widgetKey);
        this.widgets.value = this.widgets.peek().filter((it) => it.widgetLines?.length);
        break;
      case "setTitle":
        this.title.value = request.title && `${request.plugin}: ${request.title}`;
        break;
      case "setWorkingMessage":
        this.workingMessage.value = request.text ?? "";
        break;
      case "setThinkingLabel":
        this.thinkingLabel.value = request.text ?? "";
        break;
      case "setSpinner":
        this.spinner.value = request.spinner;
        break;
    }
  }

  /** Removes what plugins that are no longer loaded have left. */
  keepOnly(plugins: string[]) {
    const isKept = ({ plugin }: UiRequest) => plugin === "pinion" || plugins.includes(plugin ?? "");
    this.statuses.value = this.statuses.peek().filter(isKept);
    this.widgets.value = this.widgets.peek().filter(isKept);
  }

  clear() {
    for (const list of [this.questions, this.statuses, this.widgets]) list.value = [];
    for (const text of [this.title, this.workingMessage, this.thinkingLabel]) text.value = "";
    this.surfaces.value = {};
    this.spinner.value = null;
  }
}

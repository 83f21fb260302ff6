const PATHS = {
  add: "M12 5v14M5 12h14",
  alert: "M12 4 3 20h18L12 4ZM12 10v4M12 17v.01",
  branch: "M7 4v12m0 0a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM17 8a2 2 0 1 0 0-4 2 2 0 0 0 0 4Zm0 0c0 5-10 3-10 8",
  changes: "M6 3h9l4 4v14H6V3ZM12.5 8v6M9.5 11h6M9.5 17h6",
  chat: "M4 5h16v11H10l-4 4v-4H4V5Z",
  check: "m5 12.5 4.5 4.5L19 7",
  circle: "M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14Z",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9V9ZM5 15H4V4h11v1",
  down: "M12 5v14m-6-6 6 6 6-6",
  folder: "M3 6h6l2 2h10v11H3V6Z",
  history: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4l3 2",
  list: "M4 7h16M4 12h16M4 17h10",
  more: "M5 11.5v1M12 11.5v1M19 11.5v1",
  next: "m9 6 6 6-6 6",
  picture: "M4 5h16v14H4V5Zm0 11 5-5 5 5 2-2 4 4M15.5 9v.01",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14Zm5 12 4 4",
  settings: "M4 8h9m4 0h3M4 16h3m4 0h9M15 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4ZM9 14a2 2 0 1 0 0 4 2 2 0 0 0 0-4Z",
  shield: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6l-7-3Z",
  stop: "M7 7h10v10H7V7Z",
  up: "M12 19V5m-6 6 6-6 6 6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

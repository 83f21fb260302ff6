interface Props {
  label: string;
  detail?: string;
  isCurrent?: boolean;
  onClick(): void;
}

export function MenuItem({ label, detail, isCurrent, onClick }: Props) {
  return (
    <button type="button" class="menu-item" aria-current={isCurrent || undefined} onClick={onClick}>
      <span>{label}</span>
      {detail && <small>{detail}</small>}
    </button>
  );
}

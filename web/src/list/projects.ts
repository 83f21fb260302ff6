import type { Summary } from "../api/types";

/** Splits a workspace into its project's folder, that folder's name, and the name of the worktree if it is one. */
export function placeOf(workspace: string): { folder: string; name: string; worktree?: string } {
  const [, folder = workspace, worktree] = /^(.*)\/\.worktrees\/(.+)$/.exec(workspace) ?? [];
  return { folder, name: folder.split("/").at(-1) || folder, worktree };
}

/** Groups sessions by their project's folder, in the order given. */
export function byProject(sessions: Summary[]): [string, Summary[]][] {
  const projects = new Map<string, Summary[]>();
  for (const session of sessions) {
    const { folder } = placeOf(session.workspace);
    projects.set(folder, [...(projects.get(folder) ?? []), session]);
  }
  return [...projects];
}

import { hash } from 'node:crypto';

export interface HeldOutRule {
  share: number;
  /** The ids of held-out cases that someone chose to read. They are ordinary cases from then on. */
  revealed: string[];
}

const digest = (id: string): Buffer => hash('sha256', `held-out\n${id}`, 'buffer');

/** Depends only on the id, so that no case moves in or out when others are added, retired or reordered. */
export function isHeldOut(id: string, { share, revealed }: HeldOutRule): boolean {
  return digest(id).readUInt32BE() / 2 ** 32 < share && !revealed.includes(id);
}

/** The name that reports show in place of a held-out case's id, and that `cases reveal` takes. */
export function heldOutHandle(id: string): string {
  return `held-out-${digest(id).toString('hex', 4, 8)}`;
}

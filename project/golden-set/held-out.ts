import { hash } from 'node:crypto';

export interface HeldOutRule {
  share: number;
  /** Cases that someone chose to read. They are ordinary cases from then on. */
  revealed: string[];
}

const digest = (id: string): Buffer => hash('sha256', `held-out\n${id}`, 'buffer');

/** Depends on the id alone, so no case moves in or out as others are added, retired or reordered. */
export function isHeldOut(id: string, { share, revealed }: HeldOutRule): boolean {
  return digest(id).readUInt32BE() / 2 ** 32 < share && !revealed.includes(id);
}

/** Stands for a held-out case in a report, and is what `cases reveal` takes. */
export function heldOutHandle(id: string): string {
  return `held-out-${digest(id).toString('hex', 4, 8)}`;
}

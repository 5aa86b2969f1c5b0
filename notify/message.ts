const SUBJECTS = {
  approval_needed: 'Approval needed',
  gate_failed: 'Gate failed',
  rollback: 'Rolled back',
  switch: 'Switched',
  ended: 'Rollout ended',
  reminder: 'Reminder',
  alert: 'Alert',
  test: 'Test',
};

// Even if every character needs escaping, this fits Slack's 40,000 characters and a webhook's 20 kB.
const MAX_TEXT = 3000;

interface Notice {
  kind: keyof typeof SUBJECTS;
  suite: string | null;
  rolloutId: string | null;
  text: string;
  at: Date;
}

/** A notice as every channel tells it. */
export interface Message extends Notice {
  /** The same at every attempt, so that a receiver can drop a repeat. */
  id: string;
  subject: string;
  link: string;
  /** Shows what the link shows. */
  command: string;
}

export function messageFor(id: string, notice: Notice, publicUrl: string): Message {
  const { kind, suite, rolloutId, text, at } = notice;
  const { path, command } = evidenceOf(notice);
  const characters = Array.from(text);
  return {
    id,
    kind,
    suite,
    rolloutId,
    at,
    subject: `${SUBJECTS[kind]}${suite ? `: ${suite}` : ''}`.replace(/\p{Cc}+/gu, ' '),
    text: characters.length > MAX_TEXT ? `${characters.slice(0, MAX_TEXT - 1).join('')}…` : text,
    link: publicUrl.replace(/\/+$/, '') + path,
    command: `changeover ${command}`,
  };
}

function evidenceOf({ kind, rolloutId }: Notice): { path: string; command: string } {
  if (rolloutId) {
    return { path: `/api/rollouts/${encodeURIComponent(rolloutId)}/report`, command: `rollout report ${rolloutId}` };
  }
  // Every other notice is about a model.
  return kind === 'test' ? { path: '/api/notices', command: 'notices' } : { path: '/api/models', command: 'models' };
}

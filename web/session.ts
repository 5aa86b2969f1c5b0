import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { SessionView } from '../api/access/session.ts';

export type User = NonNullable<SessionView['user']>;

export const SignedIn = createContext<User>({ name: '', role: 'viewer', may: [] });

/** Why this person may not do something, or undefined if they may. */
export function useRefusal(action: User['may'][number], doing: string): string | undefined {
  const { role, may } = useContext(SignedIn);
  return may.includes(action) ? undefined : `The ${role} role may not ${doing}.`;
}

import type { GateRules, SuiteConfig } from '../../project/schema/config.ts';
import { formerIds } from '../../providers/release.ts';
import { type Assistant, assistantId } from '../suite/assistant.ts';
import type { Ledger } from '../suite/ledger.ts';
import { targetId } from '../suite/target.ts';

// A project's overrides and cache may name a release by a former id: its id in 0.1.0, or before it was given a key.

function formerIdsOf({ release, target }: Assistant, config: SuiteConfig): string[] {
  return formerIds(release).map((id) =>
    target ? targetId({ ...release, id }, config, target) : assistantId({ ...release, id }, config),
  );
}

/** The suite's rules, with each override of this candidate under the id that it has now. */
export function rulesWithCurrentIds(candidate: Assistant, config: SuiteConfig): GateRules {
  const former = formerIdsOf(candidate, config);
  const overrides = config.gate.overrides.map((override) =>
    former.includes(override.release) ? { ...override, release: candidate.id } : override,
  );
  return { ...config.gate, overrides };
}

/** A ledger that also finds what these assistants stored under a former id, and copies it to their current id. */
export function withFormerIds(ledger: Ledger, assistants: Assistant[], config: SuiteConfig): Ledger {
  const former = new Map(assistants.map((assistant) => [assistant.id, formerIdsOf(assistant, config)]));
  return {
    put: ledger.put,
    async get<T>(scope: string, key: string) {
      for (const id of [scope, ...(former.get(scope) ?? [])]) {
        const stored = await ledger.get<T>(id, key);
        if (stored !== undefined) return id === scope ? stored : ledger.put(scope, key, stored);
      }
      return undefined;
    },
  };
}

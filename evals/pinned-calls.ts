import type { Release } from '../models/release.ts';
import type { CallContext } from '../telemetry/calls.ts';
import type { Suite } from './suite.ts';

export function callContextOf(
  { config }: Suite,
  judge: Release | undefined,
  assistant: Release | undefined,
): CallContext {
  return {
    suite: config.suite,
    assistant: assistant?.model,
    judge: judge?.model,
    rubricVersion: config.judge?.rubric_version,
  };
}

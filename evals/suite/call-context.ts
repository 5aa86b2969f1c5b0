import type { Suite } from '../../project/schema/suite.ts';
import type { Release } from '../../providers/release.ts';
import type { CallContext } from '../../telemetry/calls.ts';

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

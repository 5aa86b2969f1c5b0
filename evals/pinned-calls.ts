import type { Release } from '../models/release.ts';
import type { Pins } from '../telemetry/calls.ts';
import type { Suite } from './suite.ts';

export function pinsOf({ config }: Suite, judge: Release | undefined, assistant: Release | undefined): Pins {
  return {
    suite: config.suite,
    assistant: assistant?.model,
    judge: judge?.model,
    rubricVersion: config.judge?.rubric_version,
  };
}

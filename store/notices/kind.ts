import { z } from 'zod';

export const NoticeKind = z.enum([
  'approval_needed',
  'gate_failed',
  'rollback',
  'switch',
  'ended',
  'reminder',
  'alert',
  'cleared',
  'note',
  'test',
]);
export type NoticeKind = z.infer<typeof NoticeKind>;

import { z } from 'zod';

/** A signal is something that a user did, such as `thumbs_down` or `hand_off`. */
export const SignalName = z.string().regex(/^[a-z][a-z\d_]{0,39}$/, 'use a lower-case name such as thumbs_down');

/** A signal names its conversation either directly or through a trace. */
export type ConversationSignal = { suite: string; name: string } & ({ conversationId: string } | { traceId: string });

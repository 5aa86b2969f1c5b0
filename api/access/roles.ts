import { ACTIONS, type Action, forbidden, type Role } from '../../evals/rollout.ts';
import type { Holder, Identity } from '../../store/tokens.ts';
import { HttpError } from '../endpoint.ts';

/** An approver may take every decision that a lead may, so someone who is both decides as an approver. */
const WIDEST_FIRST: Role[] = ['admin', 'approver', 'lead', 'viewer', 'app'];

/** The widest of these roles that allows the action, or else just the widest. */
export function roleFor(roles: Role[], action: Action): Role {
  const held = WIDEST_FIRST.filter((role) => roles.includes(role));
  const role = held.find((one) => !forbidden(one, action)) ?? held[0];
  if (!role) throw new HttpError(403, 'You have no role on this server.');
  return role;
}

export function actionsOf(roles: Role[]): Action[] {
  return ACTIONS.filter((action) => roles.some((role) => !forbidden(role, action)));
}

/** Who the holder is for this action. It throws if none of their roles allows it. */
export function permit({ name, roles, suites }: Holder, action: Action): Identity {
  const role = roleFor(roles, action);
  const refusal = forbidden(role, action);
  if (refusal) throw new HttpError(403, refusal);
  return { name, role, suites };
}

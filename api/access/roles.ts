import type { Permission, Role } from '../../rollout/roles.ts';
import { PERMISSIONS, permissionRefusal } from '../../rollout/roles.ts';
import type { Identity, Principal } from '../../store/access/tokens.ts';
import { HttpError } from '../http/endpoint.ts';

/** An approver may take every decision that a lead may, so someone who is both decides as an approver. */
const WIDEST_FIRST: Role[] = ['admin', 'approver', 'lead', 'viewer', 'app'];

/** The widest of these roles that allows the action. If none does, the widest of them. */
export function roleFor(roles: Role[], action: Permission): Role {
  const held = WIDEST_FIRST.filter((role) => roles.includes(role));
  const role = held.find((one) => !permissionRefusal(one, action)) ?? held[0];
  if (!role) throw new HttpError(403, 'You have no role on this server.');
  return role;
}

export function allowedActions(roles: Role[]): Permission[] {
  return PERMISSIONS.filter((action) => roles.some((role) => !permissionRefusal(role, action)));
}

/** The identity under which the holder takes this action. Throws a 403 if none of their roles allows it. */
export function requirePermission({ name, roles, suites }: Principal, action: Permission): Identity {
  const role = roleFor(roles, action);
  const refusal = permissionRefusal(role, action);
  if (refusal) throw new HttpError(403, refusal);
  return { name, role, suites };
}

import { z } from 'zod';

export const Role = z.enum(['admin', 'lead', 'approver', 'viewer', 'app']);
export type Role = z.infer<typeof Role>;

/** The roles that hold each permission. An admin holds them all. */
const ALLOWED = {
  read: ['viewer', 'lead', 'approver'],
  start: ['lead'],
  check: ['lead'],
  approve: ['approver'],
  override: ['approver'],
  extend: ['lead', 'approver'],
  abort: ['lead', 'approver'],
  rollback: ['lead', 'approver'],
  review: ['lead', 'approver'],
  label: ['lead', 'approver'],
  send: ['app'],
  administer: [],
} satisfies Record<string, Role[]>;
export type Permission = keyof typeof ALLOWED;
export const PERMISSIONS = Object.keys(ALLOWED) as Permission[];

export function allowedRoles(permission: Permission): Role[] {
  return [...ALLOWED[permission], 'admin'];
}

/** Why a role may not do something, or undefined if it may. */
export function permissionRefusal(role: Role, permission: Permission): string | undefined {
  const roles = allowedRoles(permission);
  return roles.includes(role) ? undefined : `The ${role} role may not ${permission}. That takes ${roles.join(' or ')}.`;
}

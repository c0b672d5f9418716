import { CONFIRM_DELETION, HOLD } from '../../../src/api/annotations.js';
import type { Application } from '../../../src/api/application.js';
import { controllerOf, type Manifest } from '../../../src/api/object.js';
import { APPLICATIONS } from '../../../src/api/resources.js';
import { MINUTE } from '../scheduler.js';
import { manifestsOf, SET, stampOf } from '../world/manifests.js';
import type { Ledger } from './ledger.js';

/* Promise 5. Only a complete, fresh answer authorises a deletion. The server refuses a delete that names no UID. */

const FRESH = MINUTE;

export function applicationDeletionProblem(ledger: Ledger, { metadata: { name, labels } }: Application) {
  const { set, origin, home, features, era } = ledger.world;
  if (!set || set.metadata.deletionTimestamp) {
    const rank = (env = '') => (era.intent.steps.findIndex((step) => step.name === env) + 100) % 100;
    const later = home
      .all(APPLICATIONS)
      .find(
        ({ metadata }) =>
          controllerOf({ metadata } as Application)?.name === SET &&
          !metadata.annotations?.[HOLD] &&
          (!era.intent.lanes || metadata.labels?.service === labels?.service) &&
          rank(metadata.labels?.env) > rank(labels?.env),
      );
    return features.reverseDeletion && later
      ? `${name} was deleted before ${later.metadata.name}, of a later step`
      : undefined;
  }
  const answers = ledger.erasSince(origin!.sentAt - FRESH).filter(({ fleet }) => !(name in fleet));
  if (answers.length === 0) return `${name} was deleted, although the generator has yielded it for the last minute`;
  const empty = answers.every(({ fleet }) => Object.keys(fleet).length === 0);
  return empty && !set.metadata.annotations?.[CONFIRM_DELETION]
    ? `${name} was deleted on an empty answer that nobody confirmed`
    : undefined;
}

export function pruneProblem(ledger: Ledger, object: Manifest) {
  const { features, origin } = ledger.world;
  const app = stampOf(object).app!;
  const { operation, leavingAt } = ledger.apps[app];
  const leaving =
    ledger.world.application(app)?.metadata.deletionTimestamp !== undefined || leavingAt >= origin!.sentAt - FRESH;
  // A delete is judged by the operation under which it was sent.
  if (object.kind === 'Job' || (leaving && features.cascade) || (operation && operation.at > origin!.sentAt))
    return undefined;
  const declared =
    !operation?.release ||
    manifestsOf(features, app, operation.release).some(
      ({ kind, metadata }) => kind === object.kind && metadata.name === object.metadata.name,
    );
  return declared ? `${object.kind} ${object.metadata.name} was deleted, although ${app} declares it` : undefined;
}

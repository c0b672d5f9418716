import { Desk } from '../commands/client.js';
import { systemClock } from '../kube/clock.js';
import { withConnection, type ConnectionOptions } from './connection.js';

export function withDesk<T>(options: ConnectionOptions, action: (desk: Desk) => Promise<T>): Promise<T> {
  return withConnection(options, ({ api, namespace }) => action(new Desk(api, namespace, systemClock)));
}

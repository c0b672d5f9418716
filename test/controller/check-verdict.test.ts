import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { combinedVerdict, queryVerdict, statusVerdict } from '../../src/controller/checks/verdict.js';

const reply = (data, more = {}) => ({
  status: 200,
  body: JSON.stringify({ status: 'success', data, ...more }),
  quote: String,
});
const vector = (...values) => ({
  resultType: 'vector',
  result: values.map((value, index) => ({ metric: { __name__: 'errors', pod: `p${index}` }, value: [1, value] })),
});

describe('a Prometheus reply', () => {
  test('passes when every value is within the bounds, which are inclusive', () => {
    expect(queryVerdict(reply(vector('0', '1e-02')), { min: 0, max: 0.01 })).toEqual({
      passed: true,
      message: '2 values are within bounds',
    });
    expect(queryVerdict(reply({ resultType: 'scalar', result: [1, '3'] }), { min: 3 }).passed).toBe(true);
  });

  test.each([
    ['one value above', reply(vector('0', '2')), '2 is above the maximum 1 for {pod="p1"}'],
    ['values below', reply(vector('-1', '-2')), '-1 is below the minimum 0 for {pod="p0"}, and 1 more series fail'],
    ['no data', reply(vector()), 'the query gave no data'],
    ['NaN', reply(vector('NaN')), 'the query gave NaN for {pod="p0"}'],
    ['an empty value', reply(vector('')), 'the query gave no number for {pod="p0"}'],
    ['a warning', reply(vector('0'), { warnings: ['store down'] }), expect.stringContaining('store down')],
    ['a partial result', reply(vector('0'), { isPartial: true }), 'the result is partial'],
    ['a range', reply({ resultType: 'matrix', result: [] }), expect.stringContaining('gave a matrix')],
    ['a histogram', reply({ resultType: 'vector', result: [{ histogram: [] }] }), expect.stringContaining('plain')],
    ['a login page', { status: 200, body: '<html>' }, 'the reply is not the result of a Prometheus query'],
    ['a good body under a 503', { ...reply(vector('0')), status: 503 }, 'Prometheus answered with status 503'],
  ])('fails on %s', (_, given, message) => {
    expect(queryVerdict({ ...given, quote: String }, { min: 0, max: 1 })).toEqual({ passed: false, message });
  });

  test('fails on an infinity even on the side that has no bound', () => {
    expect(queryVerdict(reply(vector('+Inf')), { min: 0 }).passed).toBe(false);
    expect(queryVerdict(reply(vector('-Inf')), { max: 0 }).passed).toBe(false);
  });

  test('passes exactly when it has values and all are finite and in bounds', () => {
    fc.assert(
      fc.property(fc.array(fc.double(), { maxLength: 3 }), fc.double({ noNaN: true }), (values, max) => {
        const good = values.length > 0 && values.every((value) => Number.isFinite(value) && value <= max);
        expect(queryVerdict(reply(vector(...values.map(String))), { max }).passed).toBe(good);
      }),
      { seed: 5, numRuns: 500 },
    );
  });
});

test('an HTTP call passes on any 2xx, or on exactly the expected status', () => {
  expect([204, 302, 500].map((status) => statusVerdict(status).passed)).toEqual([true, false, false]);
  expect(statusVerdict(401, 401).passed).toBe(true);
  expect(statusVerdict(200, 204)).toEqual({ passed: false, message: 'status 200, expected 204' });
});

test('a check per application needs every application to pass, and at least one', () => {
  const of = (name, passed) => ({ name, passed, message: 'status 500' });
  expect(combinedVerdict([of('a', true)]).passed).toBe(true);
  expect(combinedVerdict([]).passed).toBe(false);
  expect(combinedVerdict([of('a', true), of('b', false), of('c', false)])).toEqual({
    passed: false,
    message: 'b: status 500',
  });
});

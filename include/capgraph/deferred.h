#pragma once

/* `capgraph::Deferred` for C, Fortran and ctypes. The layer itself exports these, so they need
   `capgraph::layer` and nothing else. */

#ifdef __cplusplus
extern "C" {
#endif

/** Defers this thread's kernel launches until the matching `capgraph_defer_end`. Calls nest.
 *
 * @returns 1, or 0 if the layer defers nothing: it is switched off, or has said on stderr why it
 *   can't. The launches then run as they would without it. End the scope in either case.
 */
int capgraph_defer_begin(void); /* NOLINT(modernize-redundant-void-arg) */

/** Ends the latest `capgraph_defer_begin` of this thread. Ending the outermost one hands the held
 * launches to the driver, and doesn't wait for them. A call that matches none only warns.
 */
void capgraph_defer_end(void); /* NOLINT(modernize-redundant-void-arg) */

#ifdef __cplusplus
}
#endif

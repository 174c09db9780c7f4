/**
 * The demo: two local servers, a table of sample orders, and a gateway in front of them. The
 * benchmarks measure the same shop, so its servers, rows and loader are public.
 */
@NullMarked
package io.quire.gateway.demo;

import org.jspecify.annotations.NullMarked;

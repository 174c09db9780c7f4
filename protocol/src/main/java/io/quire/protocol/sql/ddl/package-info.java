/**
 * The syntax tree of CREATE, ALTER, DROP and their kin. Names, constraints and what moves data are
 * parsed. Types and expressions stay spans, since MySQL itself tells what they mean.
 */
@NullMarked
package io.quire.protocol.sql.ddl;

import org.jspecify.annotations.NullMarked;

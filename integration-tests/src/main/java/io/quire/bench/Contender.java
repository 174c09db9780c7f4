package io.quire.bench;

import java.sql.Connection;
import java.util.function.LongFunction;

/**
 * One way to get an answer.
 *
 * @param sql the statement for a given offset
 */
record Contender(String name, Connection connection, LongFunction<String> sql) {}

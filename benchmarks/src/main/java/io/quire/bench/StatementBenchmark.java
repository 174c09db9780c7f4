package io.quire.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.Tokens;
import io.quire.router.sharding.Pruner;
import java.util.BitSet;
import java.util.Map;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** JMH: the time to lex a statement, and to find the tables that a lexed one must go to. */
@State(Scope.Thread)
public class StatementBenchmark {
  private static final Dialect DIALECT = Dialect.of("utf8mb4", "", 80402);
  private static final Map<String, String> STATEMENTS =
      Map.of(
          "point",
          "SELECT * FROM orders WHERE id = 4711",
          "list",
          "SELECT o.id, o.amount FROM orders AS o WHERE o.id IN (3, 14, 159, 2653, 58979) AND o.status = 'paid'",
          "page",
          "SELECT * FROM orders WHERE region = 1 ORDER BY create_time, id LIMIT 5000000, 20");

  @Param({"point", "list", "page"})
  public String statement = "point";

  private byte[] sql = {};
  private Tokens tokens = Lexer.lex(sql, DIALECT);

  @Setup
  public void prepare() {
    sql = STATEMENTS.getOrDefault(statement, statement).getBytes(UTF_8);
    tokens = lex();
  }

  @Benchmark
  public Tokens lex() {
    return Lexer.lex(sql, DIALECT);
  }

  /** Parsing and pruning. The rest of planning needs servers. */
  @Benchmark
  public BitSet route() {
    Select select = Select.parse(tokens);
    return new Pruner(Stock.PLACEMENT, select.where().condition()).tables(Map.of());
  }
}

package io.quire.protocol.statement;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.statement.TransactionControl.Begin;
import io.quire.protocol.statement.TransactionControl.End;
import io.quire.protocol.statement.TransactionControl.IsolationLevel;
import io.quire.protocol.statement.TransactionControl.Savepoint;
import io.quire.protocol.statement.TransactionControl.SetTransaction;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@link Statement#parse} makes of each kind of statement. */
class StatementTest {
  static Statement parse(String sql) {
    return Statement.parse(sql.getBytes(UTF_8), Dialect.of("utf8mb4", "", 80402));
  }

  private static <T extends Statement> T parse(Class<T> type, String sql) {
    return type.cast(parse(sql));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      select 1                                   | QueryStatement      | SELECT
      (SELECT 1) UNION (SELECT 2)                | QueryStatement      | SELECT
      TABLE t                                    | QueryStatement      | SELECT
      VALUES ROW(1)                              | QueryStatement      | SELECT
      WITH w AS (SELECT 1) TABLE w               | QueryStatement      | SELECT
      WITH w AS (SELECT 1) SELECT 1 FOR UPDATE   | QueryStatement      | SELECT
      WITH w AS (SELECT 1) TABLE w FOR UPDATE    | QueryStatement      | SELECT
      WITH w AS (TABLE t) (TABLE w) FOR UPDATE   | QueryStatement      | SELECT
      SELECT syntax of a later MySQL             | QueryStatement      | SELECT
      DO 1                                       | QueryStatement      | DO
      /*!80000 REPLACE */ t VALUES (1)           | WriteStatement      | REPLACE
      WITH w AS (SELECT 1) UPDATE t SET a = 1    | WriteStatement      | UPDATE
      WITH w AS (SELECT 1) DELETE FROM t         | WriteStatement      | DELETE
      LOAD XML                                   | LoadDataStatement   | LOAD
      DROP TABLE prepare                         | DefinitionStatement | DROP
      OPTIMIZE TABLE t                           | DefinitionStatement | OPTIMIZE
      DROP PREPARE s                             | Deallocate          | DEALLOCATE
      EXPLAIN t                                  | Describe            | DESCRIBE
      DESC t do                                  | Describe            | DESCRIBE
      DESC SELECT 1                              | Explain             | EXPLAIN
      UNLOCK TABLE                               | UnlockTables        | UNLOCK
      SHOW QUIRE CACHE                           | ShowQuireCache      | SHOW
      SHOW QUIRE LISTINGS                        | ShowQuireListings   | SHOW
      SHOW QUIRE ADVICE                          | ShowQuireAdvice     | SHOW
      SHOW QUIRE SLOW                            | ShowQuireSlow       | SHOW
      RELOAD QUIRE MAP;                          | ReloadMap           | RELOAD
      /* nothing */                              | EmptyStatement      | OTHER
      """)
  void theFirstWordsDecideTheKind(String sql, String type, Verb verb) {
    assertThat(parse(sql).getClass().getSimpleName()).isEqualTo(type);
    assertThat(parse(sql).verb()).isEqualTo(verb);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      FLUSH TABLES                           | OTHER   | near 'FLUSH TABLES'
      `SELECT` 1                             | OTHER   | near '`SELECT` 1'
      COMMIT RELEASE                         | COMMIT  | near 'RELEASE'
      START REPLICA                          | BEGIN   | near 'REPLICA'
      START TRANSACTION READ ONLY, READ ONLY | BEGIN   | near 'READ ONLY'
      SET GLOBAL a = 1                       | SET     | near 'GLOBAL a = 1'
      SET SESSION @a = 1                     | SET     | near '@a = 1'
      SET @a = 1,                            | SET     | ends this way
      SHOW BINLOG EVENTS                     | SHOW    | near 'SHOW BINLOG
      SHOW CREATE USER u                     | SHOW    | near 'SHOW CREATE USER u'
      SHOW QUIRE CACHE now                   | SHOW    | near 'now'
      LOCK INSTANCE FOR BACKUP               | LOCK    | near 'INSTANCE FOR BACKUP'
      PREPARE s FROM 'a' 'b'                 | PREPARE | near ''a' 'b''
      EXECUTE s USING @a, 1                  | EXECUTE | near '@a, 1'
      KILL 1 + 1                             | KILL    | near '+ 1'
      USE                                    | USE     | ends this way
      """)
  void whatCannotBeFollowedKeepsItsVerbAndSaysWhere(String sql, Verb verb, String message) {
    Unsupported statement = parse(Unsupported.class, sql);
    assertThat(statement.verb()).isEqualTo(verb);
    assertThat(statement.unsupported()).hasMessageContaining(message);
  }

  @Test
  void transactions() {
    assertThat(parse(Begin.class, "BEGIN WORK"))
        .returns(null, Begin::readOnly)
        .returns(false, Begin::consistentSnapshot);
    assertThat(parse(Begin.class, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ WRITE"))
        .returns(false, Begin::readOnly)
        .returns(true, Begin::consistentSnapshot);
    assertThat(parse(End.class, "COMMIT")).returns(true, End::commits).returns(null, End::chain);
    assertThat(parse(End.class, "COMMIT AND NO CHAIN NO RELEASE").chain()).isFalse();
    assertThat(parse(End.class, "ROLLBACK WORK AND CHAIN"))
        .returns(false, End::commits)
        .returns(true, End::chain);
    assertThat(parse(Savepoint.class, "ROLLBACK TO SAVEPOINT `a b`"))
        .returns(Verb.ROLLBACK, Savepoint::verb)
        .returns("a b", Savepoint::name);
    assertThat(
            parse(
                SetTransaction.class,
                "SET LOCAL TRANSACTION READ ONLY, ISOLATION LEVEL READ COMMITTED"))
        .returns(true, SetTransaction::session)
        .returns(true, SetTransaction::readOnly)
        .returns(IsolationLevel.READ_COMMITTED, SetTransaction::isolation);
  }

  @Test
  void setKeepsTheSpansOfItsParts() {
    SetVariables set =
        parse(
            SetVariables.class,
            "SET NAMES latin1, @a := IF(1, 2, 3), @@SESSION.`Sql_Mode` = '', LOCAL Transaction_Isolation = 1, @@transaction_isolation = 1 + 1");
    assertThat(set.items().get(0)).isInstanceOf(SetVariables.CharacterSet.class);
    assertThat(set.text().text(((SetVariables.UserVariable) set.items().get(1)).value()))
        .isEqualTo("IF(1, 2, 3)");
    assertThat(set.items().stream().skip(2).map(SetVariables.SystemVariable.class::cast))
        .extracting(
            each -> tuple(each.name(), set.text().text(each.value()), each.nextTransactionOnly()))
        .containsExactly(
            tuple("sql_mode", "''", false),
            tuple("transaction_isolation", "1", false),
            tuple("transaction_isolation", "1 + 1", true));
    assertThat(set.setsOnlyUserVariables()).isFalse();
    assertThat(parse(SetVariables.class, "SET @a = 1, @b = @@port").setsOnlyUserVariables())
        .isTrue();
  }

  @Test
  void show() {
    Show columns = parse(Show.class, "SHOW EXTENDED FULL FIELDS IN a.t FROM b WHERE f(1)");
    assertThat(columns.subject()).isEqualTo(Show.Subject.COLUMNS);
    assertThat(columns.table()).extracting("database", "name").containsExactly("a", "t");
    assertThat(columns.database()).isEqualTo("b");
    assertThat(columns.text().text(columns.where())).isEqualTo("WHERE f(1)");
    assertThat(parse(Show.class, "SHOW TABLE STATUS FROM b LIKE 'where'"))
        .returns(Show.Subject.TABLE_STATUS, Show::subject)
        .returns("b", Show::database)
        .returns(true, show -> show.where().isEmpty());
    assertThat(parse(ShowCreate.class, "SHOW CREATE SCHEMA IF NOT EXISTS b"))
        .returns(ShowCreate.Kind.DATABASE, ShowCreate::kind)
        .returns("b", show -> show.name().name());
    assertThat(parse(ShowWarnings.class, "SHOW WARNINGS LIMIT 2, 3"))
        .returns(new Limit(2, 3), ShowWarnings::limit)
        .returns(false, ShowWarnings::errorsOnly);
    assertThat(parse(ShowWarnings.class, "SHOW COUNT(*) ERRORS"))
        .returns(true, ShowWarnings::counts)
        .returns(true, ShowWarnings::errorsOnly);
  }

  @Test
  void explainHoldsAStatement() {
    Explain explain = parse(Explain.class, "EXPLAIN ANALYZE FORMAT = tree DELETE FROM t");
    assertThat(explain)
        .returns(true, Explain::analyze)
        .returns("TREE", Explain::format)
        .returns(false, Explain::elsewhere);
    assertThat(explain.subject().verb()).isEqualTo(Verb.DELETE);
    assertThat(explain.subject().text().sql()).asString(UTF_8).isEqualTo("DELETE FROM t");
    assertThat(parse(Explain.class, "EXPLAIN FOR CONNECTION 7").elsewhere()).isTrue();
  }

  @Test
  void namesAndArguments() {
    assertThat(parse(LockTables.class, "LOCK TABLES a AS x READ LOCAL, d.b WRITE").locks())
        .extracting(lock -> tuple(lock.table().name(), lock.write()))
        .containsExactly(tuple("a", false), tuple("b", true));
    Execute execute = parse(Execute.class, "EXECUTE S USING @a, @`b c`");
    assertThat(execute.name()).isEqualTo("S");
    assertThat(execute.arguments()).map(execute.text()::text).containsExactly("@a", "@`b c`");
    assertThat(parse(CallProcedure.class, "CALL d.p(1)").procedure().name()).isEqualTo("p");
    assertThat(parse(Use.class, "USE `a``b`").database()).isEqualTo("a`b");
    assertThat(parse(Administration.RefreshListing.class, "REFRESH LISTING l").name())
        .isEqualTo("l");
    assertThat(parse(Administration.Kill.class, "KILL QUERY 7"))
        .returns(true, Administration.Kill::queryOnly)
        .returns(7L, Administration.Kill::id);
    assertThat(parse(Administration.Kill.class, "KILL CONNECTION_ID()").id()).isNull();
  }

  @Test
  void garbledTextIsAlwaysSomeStatement() {
    List<String> samples =
        """
        SET NAMES x , SESSION a := 1 , @b = 2 , @@c = (3)
        SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED , READ ONLY
        SHOW FULL COLUMNS FROM d . t IN d WHERE (a)
        SHOW COUNT (*) WARNINGS LIMIT 1 , 99999999999999999999
        SHOW CREATE DATABASE IF NOT EXISTS d
        EXPLAIN ANALYZE FORMAT = TREE WITH w AS (1) UPDATE t
        LOCK TABLES t READ , d . u WRITE
        PREPARE s FROM 'x'
        EXECUTE s USING @a , @b
        ROLLBACK WORK TO SAVEPOINT s
        KILL QUERY CONNECTION_ID ()
        """
            .lines()
            .toList();
    List<String> words = List.of(String.join(" ", samples).split(" "));
    Random random = new Random(1);
    int rounds = 20_000;
    int unsupported = 0;
    for (int round = 0; round < rounds; round++) {
      List<String> pieces =
          new ArrayList<>(List.of(samples.get(round % samples.size()).split(" ")));
      int at = random.nextInt(pieces.size());
      pieces.subList(at, at + random.nextInt(pieces.size() - at + 1)).clear();
      if (random.nextBoolean()) {
        pieces.add(at, words.get(random.nextInt(words.size())));
      }
      unsupported += parse(String.join(" ", pieces)) instanceof Unsupported ? 1 : 0;
    }
    assertThat(unsupported).isBetween(rounds / 10, rounds * 9 / 10);
  }
}

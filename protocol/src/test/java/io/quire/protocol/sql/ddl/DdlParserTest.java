package io.quire.protocol.sql.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.TableElement.ForeignKey;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DdlParserTest {
  private static Tokens lex(String sql) {
    return Lexer.lex(sql.getBytes(UTF_8), Dialect.of("utf8mb4", "", 80400));
  }

  private static <T extends Ddl> T parse(Class<T> kind, String sql) {
    return kind.cast(DdlParser.parse(lex(sql)));
  }

  private static Ddl.AlterTable alter(String clauses) {
    return parse(Ddl.AlterTable.class, "ALTER TABLE t " + clauses);
  }

  @Test
  void findsKeysWhereverTheyAreDeclared() {
    Ddl.AlterTable alter =
        alter(
            "ADD (id INT KEY, code CHAR(9) UNIQUE KEY), ADD CONSTRAINT c UNIQUE (a, b(3), (a + 1)), ADD INDEX i USING BTREE (b)");
    assertThat(alter.actions(TableElement.Key.class))
        .extracting(TableElement.Key::kind, TableElement.Key::name, key -> key.parts().size())
        .containsExactly(
            tuple(TableElement.Key.Kind.PRIMARY, null, 1),
            tuple(TableElement.Key.Kind.UNIQUE, null, 1),
            tuple(TableElement.Key.Kind.UNIQUE, "c", 3),
            tuple(TableElement.Key.Kind.PLAIN, "i", 1));
    assertThat(alter.actions(TableElement.Key.class).get(2).parts())
        .extracting(TableElement.KeyPart::column, TableElement.KeyPart::prefix)
        .containsExactly(tuple("a", false), tuple("b", true), tuple(null, false));
  }

  @Test
  void readsForeignKeys() {
    List<ForeignKey> keys =
        parse(
                Ddl.CreateTable.class,
                "CREATE TABLE t (a INT REFERENCES p (id), CONSTRAINT f FOREIGN KEY i (a, b) REFERENCES db.q (x, y) ON UPDATE CASCADE ON DELETE SET NULL)")
            .foreignKeys();
    assertThat(keys)
        .extracting(
            key -> key.name() == null ? null : key.name().name(),
            ForeignKey::columns,
            key -> key.parent().name(),
            ForeignKey::parentColumns,
            ForeignKey::onDelete,
            ForeignKey::onUpdate,
            ForeignKey::inline)
        .containsExactly(
            tuple(
                null,
                List.of("a"),
                "p",
                List.of("id"),
                ForeignKey.Action.RESTRICT,
                ForeignKey.Action.RESTRICT,
                true),
            tuple(
                "f",
                List.of("a", "b"),
                "q",
                List.of("x", "y"),
                ForeignKey.Action.SET_NULL,
                ForeignKey.Action.CASCADE,
                false));
  }

  @ParameterizedTest
  @ValueSource(strings = {"RENAME u", "RENAME TO u", "RENAME AS db.u", "ADD v INT, RENAME = u"})
  void findsEveryFormOfNewName(String clauses) {
    assertThat(alter(clauses).newNames()).extracting(TableName::name).containsExactly("u");
  }

  @Test
  void renamingAColumnOrIndexNamesNoTable() {
    Ddl.AlterTable alter =
        alter("RENAME COLUMN a TO b, RENAME INDEX i TO j, CHANGE c d INT, DROP e");
    assertThat(alter.newNames()).isEmpty();
    assertThat(alter.actions(AlterAction.RenameColumn.class))
        .extracting(AlterAction.RenameColumn::from, AlterAction.RenameColumn::to)
        .containsExactly(tuple("a", "b"), tuple("c", "d"));
    assertThat(alter.actions(AlterAction.DropColumn.class))
        .extracting(AlterAction.DropColumn::column)
        .containsExactly("e");
  }

  @Test
  void renameTablesNamesEveryPair() {
    Ddl rename = parse(Ddl.RenameTables.class, "RENAME TABLES a TO b, c TO d");
    assertThat(rename.targets()).extracting(TableName::name).containsExactly("a", "c");
    assertThat(rename.newNames()).extracting(TableName::name).containsExactly("b", "d");
  }

  @Test
  void findsOptionsInPartitionsButNotInColumns() {
    assertThat(alter("ADD tablespace INT AUTO_INCREMENT, ADD CHECK (connection = 'x')").options())
        .isEmpty();
    assertThat(
            alter(
                    "ENGINE = InnoDB AUTO_INCREMENT 7 PARTITION BY HASH (a) (PARTITION p DATA DIRECTORY '/d')")
                .options())
        .extracting(TableOption::kind)
        .containsExactly(TableOption.Kind.AUTO_INCREMENT, TableOption.Kind.DIRECTORY);
  }

  @Test
  void tellsAQueryFromPartitioning() {
    String partitioned = "CREATE TABLE t (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1))";
    assertThat(parse(Ddl.CreateTable.class, partitioned).query().isEmpty()).isTrue();
    for (String query : List.of("SELECT 1", "(TABLE u)", "(a INT) AS VALUES ROW(1)")) {
      assertThat(parse(Ddl.CreateTable.class, "CREATE TABLE t " + query).query().isEmpty())
          .isFalse();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"root", "'root'@'%'", "`a`@localhost", "CURRENT_USER", "CURRENT_USER()"})
  void findsTheDefiner(String account) {
    Tokens view =
        lex(
            "CREATE OR REPLACE ALGORITHM = MERGE DEFINER = "
                + account
                + " SQL SECURITY DEFINER VIEW v AS SELECT 1");
    assertThat(view.text(DdlParser.parse(view).definer())).isEqualTo("DEFINER = " + account);
  }

  @Test
  void aTriggersEventIsNoWrite() {
    Ddl.CreateProgram program =
        parse(
            Ddl.CreateProgram.class,
            "CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW BEGIN SET NEW.a = 1; CALL p(); COMMIT; END");
    assertThat(requireNonNull(program.trigger()).table().name()).isEqualTo("t");
    assertThat(program.body().writes()).isFalse();
    assertThat(program.body().setsSystemVariable()).isFalse();
    assertThat(program.body().commands()).hasSize(1);
    assertThat(program.body().calledProcedures()).extracting(TableName::name).containsExactly("p");
  }

  @Test
  void theDigestIgnoresSpacingQuotesAndTheTable() {
    assertThat(parse(Ddl.AlterTable.class, "alter  table db.`u` add `w` int").digest())
        .isEqualTo(alter("ADD w INT").digest())
        .isNotEqualTo(alter("ADD x INT").digest());
    assertThat(alter("DROP old, ADD fresh INT DEFAULT 7").digest())
        .as("as the first release stored it")
        .isEqualTo("a62c052f-777e-31cd-b9a0-48079c839e6b");
  }
}

package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.CommandCode;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows and statements that are large beside the gateway's heap. */
class LargeRowsIT {
  private static final String DATABASE = "large_rows";
  private static final int HEAP = Deployment.HEAP_MEGABYTES << 20;
  private static final int ROWS = 32;

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment = new Deployment(DATABASE, eightTables("t", "mod", "id"));
    deployment.setMap(deployment.map() + "limits: { packet_bytes: 1G }");
    try (Client client = deployment.serve().connect()) {
      client.run("CREATE TABLE t (id INT PRIMARY KEY)");
      client.fill("t", ROWS, Integer::toString);
    }
  }

  @AfterEach
  void theGatewayGoesOn() {
    try (Client client = deployment.connect()) {
      assertThat(client.column("SELECT id FROM t ORDER BY id")).hasSize(ROWS);
    }
  }

  @Test
  void aMergeHoldsLittleMoreThanOneRowOfEachTable() throws SQLException {
    int length = HEAP / 32;
    try (Client client = deployment.connect();
        Statement statement = client.jdbc().createStatement()) {
      statement.setFetchSize(Integer.MIN_VALUE);
      try (ResultSet rows =
          statement.executeQuery("SELECT id, REPEAT('x', " + length + ") FROM t ORDER BY id")) {
        for (int id = 0; id < ROWS; id++) {
          assertThat(rows.next()).isTrue();
          assertThat(rows.getInt(1)).isEqualTo(id);
          assertThat(rows.getBytes(2)).hasSize(length);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT REPEAT('x', 60000000) a, REPEAT('y', 6000000) b FROM t WHERE id = 1",
        "SELECT REPEAT('x', 15000000) FROM t WHERE id < 8 ORDER BY id"
      })
  void rowsBeyondTheHeapGiveAnError(String sql) throws IOException {
    try (Wire wire = Wire.to(deployment.gateway(), DATABASE, Wire.USUAL)) {
      assertThat(wire.query(sql)).endsWith("error 1037");
      assertThat(wire.query("SELECT COUNT(*) FROM t")).contains("row \\0232");
    }
  }

  @Test
  void aStatementBeyondTheHeapClosesItsConnectionWithAnError() throws IOException {
    try (Wire wire = Wire.to(deployment.gateway(), DATABASE, Wire.USUAL)) {
      assertThat(wire.send(CommandCode.QUERY, new byte[HEAP / 2]).replies().results())
          .containsExactly("error 1037");
      assertThat(wire.readToEnd()).isEmpty();
    }
  }
}

package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL is judged by what its words mean where they stand. */
class DdlNamesIT {
  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment("ddl_names", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }")
            .serve();
    try (Twin twin = deployment.twin()) {
      twin.create("t", "id INT PRIMARY KEY");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"RENAME TABLES p TO q, t TO moved", "ALTER TABLE p RENAME = ddl_names_0.p"})
  void noFormOfRenameReachesAStubOrAShard(String sql) {
    twin.create("p", "id INT");
    assertThat(twin.gateway().failure(sql).code()).isIn(Twin.NOT_SUPPORTED, 1044);
    twin.agree("TABLE p", "SHOW COLUMNS FROM t");
  }

  @Test
  void aColumnMayBeNamedDefiner() {
    twin.create("p", "definer INT");
    twin.agree("ALTER TABLE p ADD CHECK (definer = 1)", "INSERT INTO p VALUES (1)");
    twin.failAlike("INSERT INTO p VALUES (2)");
  }
}

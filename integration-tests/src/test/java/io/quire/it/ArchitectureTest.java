package io.quire.it;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaAccess.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.micrometer.core.instrument.Metrics;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.vertx.core.WorkerExecutor;
import java.util.Timer;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** The structure of the main code of all modules. */
class ArchitectureTest {
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.quire");

  /** All that the rest of Quire may ask of a statement's text. */
  private static final String SPLICING_AND_TREES =
      "sql|dialect|text|all|facts|queries|setsVariable";

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.quire.(**)").should().beFreeOfCycles().check(MAIN);
  }

  @Test
  void modulesDependOnlyOnThoseBelowThem() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("protocol")
        .definedBy("io.quire.protocol..")
        .layer("router")
        .definedBy("io.quire.router..")
        .layer("control")
        .definedBy("io.quire.control..")
        .layer("counter")
        .definedBy("io.quire.counter..")
        .layer("pager")
        .definedBy("io.quire.pager..")
        .layer("gateway")
        .definedBy("io.quire.gateway..")
        .layer("bench")
        .definedBy("io.quire.bench..")
        .whereLayer("protocol")
        .mayNotAccessAnyLayer()
        .whereLayer("router")
        .mayOnlyAccessLayers("protocol")
        .whereLayer("control")
        .mayOnlyAccessLayers("protocol", "router")
        .whereLayer("counter")
        .mayOnlyAccessLayers("protocol", "router", "control")
        .whereLayer("pager")
        .mayOnlyAccessLayers("protocol", "router", "control", "counter")
        .whereLayer("gateway")
        .mayOnlyAccessLayers("protocol", "router", "control", "counter", "pager")
        .check(MAIN);
  }

  @Test
  void onlyTheParserReadsTokens() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.quire.protocol..")
        .should()
        .dependOnClassesThat(belongToAnyOf(Cursor.class, TokenKind.class, Words.class))
        .orShould()
        .accessTargetWhere(
            target(owner(equivalentTo(Tokens.class)))
                .and(not(target(nameMatching(SPLICING_AND_TREES)))))
        .check(MAIN);
  }

  @Test
  void onlyTheSchedulerGivesAGatewayThreads() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "..router.jobs..",
            "..gateway.cli..",
            "..gateway.demo..",
            "..gateway.local..",
            "..bench..")
        .should()
        .callConstructorWhere(
            target(owner(assignableTo(Thread.class).or(assignableTo(Executor.class)))))
        .orShould()
        .dependOnClassesThat(belongToAnyOf(Executors.class, Timer.class, WorkerExecutor.class))
        .check(MAIN);
  }

  @Test
  void noMutableStateIsGlobalToTheProcess() {
    fields()
        .that()
        .areStatic()
        .should()
        .beFinal()
        .andShould()
        .notHaveRawType(
            resideInAnyPackage("java.util.concurrent..", "io.micrometer..", "com.github.benmanes..")
                .and(not(equivalentTo(TimeUnit.class))))
        .check(MAIN);
    noClasses().should().dependOnClassesThat(equivalentTo(Metrics.class)).check(MAIN);
  }

  @Test
  void theMySqlLibraryConnectsOnlyBehindItsGuard() {
    noClasses()
        .should()
        .callMethodWhere(
            target(nameMatching("connect|pool|client"))
                .and(
                    target(
                        owner(resideInAnyPackage("io.vertx.mysqlclient", "io.vertx.sqlclient")))))
        .check(MAIN);
  }

  @Test
  void namesSayWhatThingsDo() {
    noClasses()
        .should()
        .resideInAnyPackage("..util..", "..utils..", "..common..", "..impl..")
        .orShould()
        .haveNameMatching(".*(Manager|Helper|Utils?|Impl)")
        .check(MAIN);
  }

  @Test
  void everyPackageHasAPackageInfoThatMarksItsNullness() {
    assertThat(MAIN.stream().map(JavaClass::getPackage).distinct())
        .isNotEmpty()
        .allMatch(each -> each.isAnnotatedWith(NullMarked.class), "has a @NullMarked package-info");
  }
}

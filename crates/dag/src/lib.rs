//! dagr's SelectionDAG: build, combine, legalize, select and schedule.

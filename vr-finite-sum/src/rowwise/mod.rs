//! SVRG, SAGA and SAG on linear models.

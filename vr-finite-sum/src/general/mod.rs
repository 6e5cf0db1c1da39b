//! SVRG, SAGA, SAG and SDCA over any finite sum.
